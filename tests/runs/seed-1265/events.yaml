controller:
  hookSeconds: 1
events:
- apply: 01-daemonset-web.yaml
- wait: 0
- approve
- lose: 2
