apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  labels:
    apps.kruise.io/sidecarset-custom-version: first
  name: log
spec:
  containers:
  - image: log:1
    name: log
    podInjectPolicy: AfterAppContainer
  initContainers:
  - image: setup:1
    name: log-setup
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    partition: 1
    scatterStrategy:
    - key: role
      value: "*"
