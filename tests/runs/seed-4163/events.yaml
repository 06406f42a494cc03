controller:
  hookSeconds: 30
events:
- apply: 01-deployment-web.yaml
- wait: 90
- abort
- retry
