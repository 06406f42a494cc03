# Version 2 for the canary only, while new pods are pinned to version 1.
# If the canary pod is lost, its replacement is born with version 2.
apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  name: log
  labels:
    apps.kruise.io/sidecarset-custom-version: "2"
spec:
  selector:
    matchLabels:
      app: web
  containers:
    - name: log
      image: log:2
  injectionStrategy:
    revision:
      customVersion: "1"
      policy: Always
  updateStrategy:
    selector:
      matchLabels:
        track: canary
