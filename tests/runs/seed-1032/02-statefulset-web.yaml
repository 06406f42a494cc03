apiVersion: apps.kruise.io/v1beta1
kind: StatefulSet
metadata:
  name: web
  namespace: shop
spec:
  lifecycle:
    preDelete:
      labelsHandler:
        draining: "on"
  replicas: 0
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
        draining: "on"
    spec:
      containers:
      - image: app:1
        name: app
