controller:
  hookSeconds: 6
events:
- apply: 01-daemonset-web.yaml
- wait: 25
- apply: 04-node-a-3.yaml
- apply: 06-daemonset-web.yaml
- rest
