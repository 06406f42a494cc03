apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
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
      - image: app:9
        name: app
        resizePolicy:
        - resourceName: memory
          restartPolicy: RestartContainer
        resources:
          limits:
            cpu: 200m
            memory: 128Mi
