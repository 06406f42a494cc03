apiVersion: apps/v1
kind: Deployment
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
        team: shop
    spec:
      containers:
      - env:
        - name: KRUISE_CONTAINER_PRIORITY
          value: "1"
        image: app:broken
        name: app
