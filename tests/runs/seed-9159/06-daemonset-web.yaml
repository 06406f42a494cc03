apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata:
  name: web
  namespace: shop
spec:
  minReadySeconds: 4
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: localhost:5000/team/app:2
        name: app
  updateStrategy:
    rollingUpdate:
      maxSurge: 50%
