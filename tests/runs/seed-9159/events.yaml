controller:
  hookSeconds: 30
  viewLagSeconds: 3
events:
- apply: 02-daemonset-web.yaml
- wait: 25
- approve
- wait: 60
- approve
- wait: 25
- apply: 06-daemonset-web.yaml
- rest
startSeconds:
- 11
- 10
- 5
