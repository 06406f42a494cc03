brokenImages:
- app:broken
- app:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- log:broken
- log:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- proxy:broken
- proxy:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
controller:
  hookSeconds: 6
  maxOperations: 4
  options:
    count-terminating: "true"
    env-from-metadata: "false"
    honour-disruption-budgets: "true"
    ready-conditions: "true"
    store-defaults: "true"
  reviewObjects: true
  viewLagSeconds: 3
crashingImages:
- app:crashing
- log:crashing
- proxy:crashing
events:
- apply: 01-cloneset-web.yaml
- wait: 90
- apply: 02-rollout-web.yaml
- wait: 2
- rest
- apply: 03-rollout-web.yaml
- apply: 04-cloneset-web.yaml
- rest
- approveAll
- rest
kubelet:
  clockSkewSeconds: 3
  noticeSeconds: 0
  resize: delayed
  retags:
    "app:1-copy": app:1
    "log:1-copy": log:1
    "proxy:1-copy": proxy:1
startSeconds:
- 1
- 1
- 5
