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
apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  labels:
    apps.kruise.io/sidecarset-custom-version: first
  name: log
spec:
  containers:
  - image: log:1
    name: log
    podInjectPolicy: AfterAppContainer
  initContainers:
  - image: setup:1
    name: log-setup
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    partition: 1
    scatterStrategy:
    - key: role
      value: "*"
---
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  annotations:
    rollouts.kruise.io/rollback-in-batch: "true"
    rollouts.kruise.io/rolling-style: partition
  name: web
  namespace: shop
spec:
  strategy:
    canary:
      failureThreshold: 50%
      steps:
      - replicas: 1
      - replicas: 50%
      - replicas: 100%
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
  paused: true
  progressDeadlineSeconds: 40
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 50%
  template:
    metadata:
      labels:
        app: web
        draining: "on"
        serving: "on"
        team: shop
        tier: front
    spec:
      containers:
      - image: app:1
        name: app
        resizePolicy:
        - resourceName: memory
          restartPolicy: RestartContainer
        resources:
          limits:
            cpu: 200m
            memory: 128Mi
---
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  annotations:
    rollouts.kruise.io/rollback-in-batch: "true"
    rollouts.kruise.io/rolling-style: partition
  name: api
  namespace: shop
spec:
  disabled: true
  strategy:
    canary:
      steps:
      - replicas: 100%
    paused: true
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
  lifecycle:
    preDelete:
      labelsHandler:
        draining: "on"
      markPodNotReady: true
    preNormal:
      labelsHandler:
        prepared: "on"
      markPodNotReady: true
  progressDeadlineSeconds: 40
  replicas: 2
  scaleStrategy:
    maxUnavailable: 50%
  selector:
    matchLabels:
      app: api
  template:
    metadata:
      labels:
        app: api
        draining: "on"
        serving: "on"
        team: shop
        tier: back
    spec:
      containers:
      - env:
        - name: MODE
          value: fast
        image: app:1
        name: app
        resources:
          limits:
            cpu: 300m
            memory: 256Mi
          requests:
            cpu: 100m
            memory: 64Mi
      terminationGracePeriodSeconds: 0
  updateStrategy:
    inPlaceUpdateStrategy:
      gracePeriodSeconds: 3
    maxUnavailable: 1
    partition: 90%
    scatterStrategy:
    - key: role
      value: leader
    type: InPlaceIfPossible
