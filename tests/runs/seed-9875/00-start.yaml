apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: a-1
    topology.kubernetes.io/zone: a
  name: a-1
---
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
  injectionStrategy:
    revision:
      customVersion: first
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    maxUnavailable: 50%
---
apiVersion: apps.kruise.io/v1beta1
kind: StatefulSet
metadata:
  name: api
  namespace: shop
spec:
  replicas: 7
  selector:
    matchLabels:
      app: api
  template:
    metadata:
      labels:
        app: api
        team: shop
    spec:
      containers:
      - image: app:1
        name: app
      terminationGracePeriodSeconds: 0
