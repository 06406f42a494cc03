apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  labels:
    apps.kruise.io/sidecarset-custom-version: v1
  name: log
spec:
  containers:
  - image: log:9
    name: log
  injectionStrategy:
    revision:
      customVersion: first
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    maxUnavailable: 50%
