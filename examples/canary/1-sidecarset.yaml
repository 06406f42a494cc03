# Version 1 of a log sidecar.
apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  name: log
  labels:
    apps.kruise.io/sidecarset-custom-version: "1"
spec:
  selector:
    matchLabels:
      app: web
  containers:
    - name: log
      image: log:1
