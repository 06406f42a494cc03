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
apiVersion: rollouts.kruise.io/v1alpha1
kind: Rollout
metadata:
  name: api
  namespace: shop
spec:
  objectRef:
    workloadRef:
      apiVersion: apps.kruise.io/v1alpha1
      kind: DaemonSet
      name: api
  strategy:
    canary:
      steps:
      - weight: 20
      - weight: 60
---
apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata:
  annotations:
    daemonset.kruise.io/progressive-create-pod: "true"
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
    spec:
      containers:
      - image: app:1
        name: app
