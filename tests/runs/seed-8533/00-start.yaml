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
kind: WorkloadSpread
metadata:
  name: web
  namespace: shop
spec:
  subsets:
  - maxReplicas: 50%
    name: zone-a
    requiredNodeSelectorTerm:
      matchExpressions:
      - key: topology.kubernetes.io/zone
        operator: In
        values:
        - a
  - maxReplicas: 50%
    name: zone-b
    requiredNodeSelectorTerm:
      matchExpressions:
      - key: topology.kubernetes.io/zone
        operator: In
        values:
        - b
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
    preDelete:
      labelsHandler:
        draining: "on"
      markPodNotReady: true
  progressDeadlineSeconds: 600
  replicas: 3
  revisionHistoryLimit: 0
  scaleStrategy:
    excludePreparingDelete: true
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
        resizePolicy:
        - resourceName: memory
          restartPolicy: RestartContainer
        resources:
          limits:
            cpu: 100m
            memory: 64Mi
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
  updateStrategy:
    inPlaceUpdateStrategy: {}
    maxUnavailable: 2
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      resources:
        requests:
          storage: 2Gi
  - metadata:
      name: logs
    spec:
      resources:
        requests:
          storage: 1Gi
