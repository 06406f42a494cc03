controller:
  hookSeconds: 30
events:
- apply: 03-statefulset-web.yaml
- wait: 90
- approveStep: 1
- sicken: 6
