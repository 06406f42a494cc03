controller:
  hookSeconds: 1
  performFirst: 1
events:
- apply: 08-deployment-web.yaml
