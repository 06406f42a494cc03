apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: a-1
    topology.kubernetes.io/zone: a
  name: a-1
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
spec:
  selector:
    app: web
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
  namespace: shop
spec:
  rules:
  - backendRefs:
    - kind: Service
      name: web
---
apiVersion: rollouts.kruise.io/v1alpha1
kind: Rollout
metadata:
  name: web
  namespace: shop
spec:
  objectRef:
    workloadRef:
      apiVersion: apps/v1
      kind: StatefulSet
      name: web
  strategy:
    canary:
      steps:
      - weight: 20
      - matches:
        - headers:
          - name: beta
            value: "yes"
        replicas: 60%
      - weight: 80
      trafficRoutings:
      - gateway:
          httpRouteName: web
        service: web
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: web
  namespace: shop
spec:
  podManagementPolicy: Parallel
  replicas: 3
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: app:1
        name: app
