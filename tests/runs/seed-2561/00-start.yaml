apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: a-1
    topology.kubernetes.io/zone: a
  name: a-1
---
apiVersion: apps.kruise.io/v1beta1
kind: SidecarSet
metadata:
  name: proxy
spec:
  containers:
  - image: proxy:1
    name: proxy
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    maxUnavailable: 50%
---
apiVersion: policy.kruise.io/v1beta1
kind: PodUnavailableBudget
metadata:
  name: web
  namespace: shop
spec:
  maxUnavailable: 50%
  selector:
    matchLabels:
      app: web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 4
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
        team: shop
    spec:
      containers:
      - image: app:1
        name: app
