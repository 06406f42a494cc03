apiVersion: apps.kruise.io/v1beta1
kind: SidecarSet
metadata:
  name: proxy
spec:
  containers:
  - image: proxy:9
    name: proxy
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    maxUnavailable: 50%
