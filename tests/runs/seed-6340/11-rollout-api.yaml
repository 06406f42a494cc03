apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  annotations:
    rollouts.kruise.io/rollback-in-batch: "true"
    rollouts.kruise.io/rolling-style: partition
  name: api
  namespace: shop
spec:
  disabled: true
  strategy:
    canary:
      steps:
      - replicas: 100%
  workloadRef:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    name: api
