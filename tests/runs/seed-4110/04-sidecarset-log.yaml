apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  name: log
spec:
  containers:
  - image: log:9
    name: log
  selector:
    matchLabels:
      team: shop
