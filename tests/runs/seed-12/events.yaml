brokenImages:
- app:broken
- app:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- log:broken
- log:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- proxy:broken
- proxy:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
controller:
  hookSeconds: 30
  options:
    env-from-metadata: "false"
    launch-priority: "false"
    one-domain-at-a-time: topology.kubernetes.io/zone
    partition-rollback: "true"
    rebalance: "true"
    recreate-on-claim-change: "true"
  performFirst: 1
crashingImages:
- app:crashing
- log:crashing
- proxy:crashing
events:
- apply: 01-deployment-web.yaml
- wait: 7
- apply: 02-deployment-web.yaml
- wait: 0
- apply: 03-deployment-web.yaml
- wait: 25
- rest
- wait: 2
- wait: 0
- apply: 04-sidecarset-log.yaml
- wait: 1
- label:
    key: apps.kruise.io/specified-delete
    pod: 4
    value: "true"
- wait: 400
- approve
- wait: 2
- approve
- wait: 1
- apply: 05-deployment-web.yaml
- wait: 0
- wait: 7
- rest
- apply: 06-sidecarset-log.yaml
- apply: 07-deployment-web.yaml
kubelet:
  clockSkewSeconds: 3
  imageNames: asInSpec
  noticeSeconds: 0
  resize: infeasible
  retags:
    "app:1-copy": app:1
    "log:1-copy": log:1
    "proxy:1-copy": proxy:1
  stopSeconds: 25
startSeconds:
- 11
- 4
- 2
