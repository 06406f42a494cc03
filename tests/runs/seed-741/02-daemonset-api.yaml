apiVersion: apps.kruise.io/v1alpha1
kind: DaemonSet
metadata:
  annotations:
    daemonset.kruise.io/progressive-create-pod: "true"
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
      - image: app:9
        name: app
