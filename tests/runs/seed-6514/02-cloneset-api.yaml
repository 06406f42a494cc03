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
      - image: localhost:5000/team/app:2
        name: app
  updateStrategy:
    paused: true
  volumeClaimTemplates:
  - metadata:
      name: data
  - metadata:
      name: logs
