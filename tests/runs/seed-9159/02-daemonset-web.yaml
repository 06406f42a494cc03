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
      - image: app:1@sha256:0000000000000000000000000000000000000000000000008055cb55a7f56402
        name: app
  updateStrategy:
    rollingUpdate:
      maxSurge: 50%
