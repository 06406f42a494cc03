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
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    partition: 1
    scatterStrategy:
    - key: role
      value: "*"
