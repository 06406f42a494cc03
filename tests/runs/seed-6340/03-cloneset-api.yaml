apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata:
  name: api
  namespace: shop
spec:
  lifecycle:
    preDelete:
      labelsHandler:
        draining: "on"
      markPodNotReady: true
    preNormal:
      labelsHandler:
        prepared: "on"
      markPodNotReady: true
  progressDeadlineSeconds: 40
  replicas: 2
  scaleStrategy:
    maxUnavailable: 50%
  selector:
    matchLabels:
      app: api
  template:
    metadata:
      labels:
        app: api
        draining: "on"
        serving: "on"
        team: shop
        tier: back
    spec:
      containers:
      - env:
        - name: MODE
          value: fast
        image: app:1
        name: app
        resources:
          limits:
            cpu: 300m
            memory: 256Mi
          requests:
            cpu: 100m
            memory: 64Mi
      terminationGracePeriodSeconds: 0
  updateStrategy:
    inPlaceUpdateStrategy:
      gracePeriodSeconds: 3
    maxUnavailable: 1
    partition: 90%
    scatterStrategy:
    - key: role
      value: leader
    type: InPlaceIfPossible
