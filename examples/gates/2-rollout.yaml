apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  name: web
  annotations:
    podplan/abort-after-failing-pods: "1"
    podplan/check.errors.query: max(error_ratio{namespace="{{namespace}}", pod=~"{{pods}}"})
    podplan/check.errors.max: "0.01"
    podplan/check.errors.interval: 30s
    podplan/check.errors.count: "2"
spec:
  workloadRef: {apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet, name: web}
  strategy:
    canary:
      steps:
        - replicas: 1
        - replicas: 100%
