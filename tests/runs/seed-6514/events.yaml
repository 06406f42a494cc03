controller:
  hookSeconds: 6
events:
- apply: 01-cloneset-api.yaml
- wait: 25
- apply: 02-cloneset-api.yaml
