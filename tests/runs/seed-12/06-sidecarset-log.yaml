apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  labels:
    apps.kruise.io/sidecarset-custom-version: v5
  name: log
spec:
  containers:
  - image: log:9
    name: log
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    scatterStrategy:
    - key: role
      value: "*"
