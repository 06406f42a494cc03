controller:
  hookSeconds: 1
  performFirst: 1
events:
- apply: 01-daemonset-web.yaml
- wait: 400
- apply: 02-daemonset-web.yaml
- sicken: 1
- wait: 3
- sicken: 1
- wait: 3
- sicken: 1
- wait: 2
- abort
kubelet:
  clockSkewSeconds: 40
startSeconds:
- 3
- 11
- 3
