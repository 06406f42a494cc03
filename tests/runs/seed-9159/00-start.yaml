apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: b-1
    topology.kubernetes.io/zone: b
  name: b-1
---
apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: c-1
    topology.kubernetes.io/zone: c
  name: c-1
---
apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: a-2
    topology.kubernetes.io/zone: a
  name: a-2
---
apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: b-2
    topology.kubernetes.io/zone: b
  name: b-2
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
  parentRefs:
  - name: edge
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
      apiVersion: apps.kruise.io/v1alpha1
      kind: DaemonSet
      name: web
  strategy:
    canary:
      steps:
      - weight: 10
      - weight: 50
      - weight: 100
      trafficRoutings:
      - gateway:
          httpRouteName: web
        service: web
---
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata:
  name: web
  namespace: shop
spec:
  minReadySeconds: 4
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
  updateStrategy:
    rollingUpdate:
      maxSurge: 50%
