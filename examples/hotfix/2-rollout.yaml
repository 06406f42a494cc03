# Releases go in four steps, and each waits for approval.
apiVersion: rollouts.kruise.io/v1alpha1
kind: Rollout
metadata:
  name: web
  annotations:
    rollouts.kruise.io/rolling-style: partition
spec:
  objectRef:
    workloadRef:
      apiVersion: apps/v1
      kind: Deployment
      name: web
  strategy:
    paused: false
    canary:
      steps:
        - replicas: 1
        - replicas: 3
        - replicas: 4
        - replicas: 5
