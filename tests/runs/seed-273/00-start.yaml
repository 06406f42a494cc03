apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: a-1
    topology.kubernetes.io/zone: a
  name: a-1
---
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
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: c-2
    topology.kubernetes.io/zone: c
  name: c-2
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
spec:
  ports:
  - port: 80
  selector:
    app: web
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web
  namespace: shop
spec:
  hosts:
  - shop.example
  http:
  - route:
    - destination:
        host: web
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  name: web
  namespace: shop
spec:
  host: web
  subsets:
  - labels:
      app: web
    name: all
---
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  annotations: {}
  name: web
  namespace: shop
spec:
  strategy:
    blueGreen:
      steps:
      - replicas: 100%
        traffic: 0%
      - replicas: 100%
        traffic: 50%
      trafficRoutings:
      - customNetworkRefs:
        - apiVersion: networking.istio.io/v1alpha3
          kind: VirtualService
          name: web
        - apiVersion: networking.istio.io/v1alpha3
          kind: DestinationRule
          name: web
        service: web
    paused: false
  workloadRef:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    name: web
---
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  annotations: {}
  name: web
  namespace: shop
spec:
  lifecycle:
    preNormal:
      finalizersHandler:
      - example.com/prepared
  replicas: 3
  revisionHistoryLimit: 0
  scaleStrategy: {}
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      annotations:
        apps.kruise.io/container-launch-priority: Ordered
      labels:
        app: web
        draining: "on"
        serving: "on"
        team: shop
    spec:
      containers:
      - env:
        - name: TIER
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['tier']
        image: app:1
        name: app
        resources:
          limits:
            cpu: 300m
            memory: 256Mi
          requests:
            cpu: 100m
            memory: 64Mi
  updateStrategy:
    type: InPlaceIfPossible
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      resources:
        requests:
          storage: 1Gi
