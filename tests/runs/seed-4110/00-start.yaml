apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: a-1
    topology.kubernetes.io/zone: a
  name: a-1
---
apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  name: log
spec:
  containers:
  - image: log:1
    name: log
  selector:
    matchLabels:
      team: shop
---
apiVersion: policy.kruise.io/v1beta1
kind: PodUnavailableBudget
metadata:
  name: web
  namespace: shop
spec:
  maxUnavailable: 1
  targetRef:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    name: web
---
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  name: web
  namespace: shop
spec:
  lifecycle:
    inPlaceUpdate:
      labelsHandler:
        serving: "on"
  replicas: 6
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
  updateStrategy:
    type: InPlaceIfPossible
