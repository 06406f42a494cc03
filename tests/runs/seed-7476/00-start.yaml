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
apiVersion: rollouts.kruise.io/v1alpha1
kind: Rollout
metadata:
  annotations:
    rollouts.kruise.io/rolling-style: partition
  name: web
  namespace: shop
spec:
  objectRef:
    workloadRef:
      apiVersion: apps/v1
      kind: Deployment
      name: web
  strategy:
    canary:
      steps:
      - replicas: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 4
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate: null
    type: Recreate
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
        resources:
          limits:
            cpu: 100m
            memory: 64Mi
      terminationGracePeriodSeconds: 60
