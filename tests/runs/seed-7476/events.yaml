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
    ready-conditions: "true"
    strict-pin: "true"
  performFirst: 1
crashingImages:
- app:crashing
- log:crashing
- proxy:crashing
events:
- apply: 01-deployment-web.yaml
- wait: 0
- apply: 02-deployment-web.yaml
- wait: 0
- apply: 03-deployment-web.yaml
- wait: 400
- apply: 04-deployment-web.yaml
- wait: 12
- crash: 6
- wait: 400
- crash: 4
- wait: 0
- apply: 05-deployment-web.yaml
- wait: 12
- rest
- apply: 06-deployment-web.yaml
- rest
- approveAll
- rest
kubelet:
  clockSkewSeconds: 3
  resize: delayed
  retags:
    "app:1-copy": app:1
    "log:1-copy": log:1
    "proxy:1-copy": proxy:1
startSeconds:
- 8
- 1
- 10
