apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: a-1
    topology.kubernetes.io/zone: a
  name: a-1
---
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  name: api
  namespace: shop
spec:
  strategy:
    blueGreen:
      steps:
      - replicas: 1
      - replicas: 50%
      - replicas: 100%
  workloadRef:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    name: api
---
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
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
    spec:
      containers:
      - image: app:1
        name: app
  updateStrategy:
    paused: true
  volumeClaimTemplates:
  - metadata:
      name: data
  - metadata:
      name: logs
