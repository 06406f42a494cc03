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
        image: app:broken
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
