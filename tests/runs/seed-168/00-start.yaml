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
  name: log
spec:
  containers:
  - image: log:1
    name: log
  selector:
    matchLabels:
      team: shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
spec:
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
      - env:
        - name: KRUISE_CONTAINER_PRIORITY
          value: "1"
        image: app:1
        name: app
