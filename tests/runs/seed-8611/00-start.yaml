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
        serving: "on"
        team: shop
    spec:
      containers:
      - image: app:1
        name: app
        resources:
          limits:
            memory: 128Mi
      topologySpreadConstraints:
      - topologyKey: topology.kubernetes.io/zone
  updateStrategy:
    rollingUpdate:
      rollingUpdateType: Surging
