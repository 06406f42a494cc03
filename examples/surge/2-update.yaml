# A new image. Pods are created in batches of 3, 3 and 2, each the moment the surge has room.
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  name: web
spec:
  replicas: 8
  updateStrategy:
    type: ReCreate
    maxSurge: 3
    maxUnavailable: 0
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: app
          image: app:2
