controller:
  hookSeconds: 6
events:
- apply: 02-daemonset-api.yaml
