controller:
  hookSeconds: 30
events:
- apply: 01-uniteddeployment-api.yaml
- rest
