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
      - image: app:9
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
