apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata:
  name: web
spec:
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  strategy:
    canary:
      enableExtraWorkloadForCanary: true
      trafficRoutings:
        - service: web
          gateway: {httpRouteName: web}
      steps:
        - {replicas: 1, matches: [{headers: [{name: beta, value: "yes"}]}]}
        - {replicas: 2, traffic: 20%}
