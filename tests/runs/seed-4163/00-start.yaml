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
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web
  namespace: shop
spec:
  http:
  - {}
  - route:
    - destination:
        host: web
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  name: web
  namespace: shop
---
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  name: web
  namespace: shop
spec:
  strategy:
    canary:
      enableExtraWorkloadForCanary: true
      steps:
      - replicas: 20%
        traffic: 20%
      - replicas: 60%
      - replicas: 80%
      trafficRoutings:
      - customNetworkRefs:
        - apiVersion: networking.istio.io/v1alpha3
          kind: VirtualService
          name: web
        - apiVersion: networking.istio.io/v1alpha3
          kind: DestinationRule
          name: web
        service: web
  workloadRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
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
