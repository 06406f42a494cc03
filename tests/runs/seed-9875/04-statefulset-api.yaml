apiVersion: apps.kruise.io/v1beta1
kind: StatefulSet
metadata:
  name: api
  namespace: shop
spec:
  replicas: 7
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
      - image: app:9
        name: app
      terminationGracePeriodSeconds: 0
