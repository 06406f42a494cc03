controller:
  hookSeconds: 30
events:
- apply: 04-statefulset-web.yaml
- rest
