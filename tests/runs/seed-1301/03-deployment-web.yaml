apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 1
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
      terminationGracePeriodSeconds: 60
