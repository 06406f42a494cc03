apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  annotations: {}
  name: web
  namespace: shop
spec:
  lifecycle:
    preNormal:
      finalizersHandler:
      - example.com/prepared
  replicas: 3
  revisionHistoryLimit: 0
  scaleStrategy: {}
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      annotations:
        apps.kruise.io/container-launch-priority: Ordered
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
        image: app:3
        name: app
        resources:
          limits:
            cpu: 300m
            memory: 256Mi
          requests:
            cpu: 100m
            memory: 64Mi
  updateStrategy:
    type: InPlaceIfPossible
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      resources:
        requests:
          storage: 1Gi
