brokenImages:
- app:broken
- app:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- log:broken
- log:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- proxy:broken
- proxy:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
controller:
  hookSeconds: 6
  options:
    env-from-metadata: "false"
    ready-conditions: "true"
    sort-sidecars-by-name: "true"
  viewLagSeconds: 3
crashingImages:
- app:crashing
- log:crashing
- proxy:crashing
events:
- wait: 1
- rest
- wait: 0
- apply: 01-cloneset-web.yaml
- wait: 10
- apply: 02-cloneset-web.yaml
- wait: 1
- crash: 2
- wait: 1
- retry
- wait: 400
- apply: 03-destinationrule-web.yaml
- wait: 0
- wait: 0
- approveStep: 2
- wait: 2
- repeatApprovals
- wait: 4
- apply: 04-cloneset-web.yaml
- abort
- rest
- apply: 07-cloneset-web.yaml
kubelet:
  imageNames: asInSpec
  resize: infeasible
  retags:
    "app:1-copy": app:1
    "log:1-copy": log:1
    "proxy:1-copy": proxy:1
startSeconds:
- 5
- 5
- 2
