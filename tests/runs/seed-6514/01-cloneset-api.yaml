apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  name: api
  namespace: shop
spec:
  selector:
    matchLabels:
      app: api
  template:
    metadata:
      labels:
        app: api
    spec:
      containers:
      - image: app:1@sha256:0000000000000000000000000000000000000000000000008055cb55a7f56402
        name: app
  updateStrategy:
    paused: true
  volumeClaimTemplates:
  - metadata:
      name: data
  - metadata:
      name: logs
