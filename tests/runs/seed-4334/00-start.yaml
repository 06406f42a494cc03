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
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  annotations:
    rollouts.kruise.io/rolling-style: partition
  name: web
  namespace: shop
spec:
  disabled: true
  strategy:
    canary:
      failureThreshold: 50%
      steps:
      - replicas: 3
      - replicas: 5
    paused: true
  workloadRef:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    name: web
---
apiVersion: policy.kruise.io/v1alpha1
kind: PodUnavailableBudget
metadata:
  name: web
  namespace: shop
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: web
---
apiVersion: apps.kruise.io/v1beta1
kind: CloneSet
metadata:
  name: web
  namespace: shop
spec:
  replicas: 7
  scaleStrategy:
    enablePVCReuse: false
    maxUnavailable: 50%
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
        draining: "on"
        serving: "on"
        team: shop
    spec:
      containers:
      - image: app:1
        name: app
  updateStrategy:
    rollingUpdate:
      maxSurge: 2
      partition: 1
      paused: true
      podUpdatePolicy: ReCreate
      priorityStrategy:
        orderPriority:
        - orderedKey: role
