apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  labels:
    apps.kruise.io/sidecarset-custom-version: v5
  name: log
spec:
  containers:
  - env:
    - name: LEVEL
      value: debug
    image: log:9
    name: log
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: shop
  selector:
    matchLabels:
      team: shop
