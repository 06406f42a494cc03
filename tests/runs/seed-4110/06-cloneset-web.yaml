apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  name: web
  namespace: shop
spec:
  lifecycle:
    inPlaceUpdate:
      labelsHandler:
        serving: "on"
  replicas: 6
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
        serving: "on"
        team: shop
    spec:
      containers:
      - image: app:9
        name: app
  updateStrategy:
    type: InPlaceIfPossible
