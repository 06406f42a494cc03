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
  - env:
    - name: LEVEL
      value: debug
    image: log:1
    name: log
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: shop
  selector:
    matchLabels:
      team: shop
---
apiVersion: apps.kruise.io/v1beta1
kind: SidecarSet
metadata:
  labels:
    apps.kruise.io/sidecarset-custom-version: first
  name: proxy
spec:
  containers:
  - image: proxy:1
    name: proxy
    podInjectPolicy: AfterAppContainer
  initContainers:
  - image: setup:1
    name: proxy-setup
  injectionStrategy:
    revision:
      customVersion: first
      policy: Partial
  patchPodMetadata:
  - annotations:
      proxy-note: one
    patchPolicy: Overwrite
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    partition: 50%
    selector:
      matchLabels:
        role: leader
---
apiVersion: apps.kruise.io/v1beta1
kind: WorkloadSpread
metadata:
  name: web
  namespace: shop
spec:
  subsets:
  - maxReplicas: 2
    name: zone-a
    requiredNodeSelector:
      matchExpressions:
      - key: topology.kubernetes.io/zone
        operator: In
        values:
        - a
  - name: zone-b
    requiredNodeSelector:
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
apiVersion: apps.kruise.io/v1beta1
kind: CloneSet
metadata:
  annotations:
    podplan/abort-after-failing-pods: "1"
    podplan/check.errors.max: "1"
    podplan/check.errors.query: errors{pod=~"{{pods}}"}
  name: web
  namespace: shop
spec:
  lifecycle:
    preNormal:
      labelsHandler:
        prepared: "on"
      markPodNotReady: true
  replicas: 6
  scaleStrategy:
    enablePVCReuse: true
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
      - env:
        - name: TIER
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['tier']
        image: app:1
        name: app
        resizePolicy:
        - resourceName: memory
          restartPolicy: RestartContainer
      terminationGracePeriodSeconds: 0
  updateStrategy:
    partition: 0
    rollingUpdate:
      paused: true
      podUpdatePolicy: InPlaceOnly
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      resources:
        requests:
          storage: 1Gi
