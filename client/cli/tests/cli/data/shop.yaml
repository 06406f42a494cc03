apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  name: web
  namespace: shop
  annotations:
    owner: "Zoë"
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  updateStrategy:
    maxSurge: 50%
    paused: false
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: app
          image: web:1.10
      volumes:
        - name: keys
          secret:
            secretName: keys
            defaultMode: 420
---
apiVersion: v1
kind: Pod
metadata:
  name: other
  namespace: shop
  creationTimestamp: "2026-01-31T09:00:00Z"
spec:
  containers:
    - name: app
      image: other:1
