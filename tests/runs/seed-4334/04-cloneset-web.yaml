apiVersion: apps.kruise.io/v1beta1
kind: CloneSet
metadata:
  name: web
  namespace: shop
spec:
  replicas: 7
  scaleStrategy:
    enablePVCReuse: false
    maxUnavailable: 50%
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
  updateStrategy:
    rollingUpdate:
      maxSurge: 2
      podUpdatePolicy: ReCreate
      priorityStrategy:
        orderPriority:
        - orderedKey: role
