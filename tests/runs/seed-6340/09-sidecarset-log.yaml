apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  labels:
    apps.kruise.io/sidecarset-custom-version: v8
  name: log
spec:
  containers:
  - image: log:9
    name: log
    podInjectPolicy: AfterAppContainer
  initContainers:
  - image: setup:1
    name: log-setup
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    scatterStrategy:
    - key: role
      value: "*"
