controller:
  hookSeconds: 6
events:
- apply: 02-statefulset-web.yaml
- wait: 10
- apply: 03-statefulset-web.yaml
- rest
