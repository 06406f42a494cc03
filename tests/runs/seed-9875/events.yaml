controller:
  hookSeconds: 1
  viewLagSeconds: 3
events:
- apply: 02-sidecarset-log.yaml
- apply: 04-statefulset-api.yaml
