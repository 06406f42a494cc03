apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  annotations:
    rollouts.kruise.io/rolling-style: partition
  name: web
  namespace: shop
spec:
  disabled: true
  strategy:
    canary:
      failureThreshold: 50%
      steps:
      - replicas: 100%
    paused: true
  workloadRef:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    name: web
