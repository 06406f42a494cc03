brokenImages:
- app:broken
- app:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- log:broken
- log:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- proxy:broken
- proxy:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
controller:
  hookSeconds: 1
  options:
    require-annotation-allow-list: "true"
  reviewObjects: true
  viewLagSeconds: 3
crashingImages:
- app:crashing
- log:crashing
- proxy:crashing
events:
- apply: 01-deployment-web.yaml
- wait: 400
- approve
- wait: 25
- jump: 1
- wait: 400
- lose: 5
- wait: 12
- apply: 02-deployment-web.yaml
- wait: 25
- rest
- apply: 03-deployment-web.yaml
- rest
- approveAll
- rest
kubelet:
  resize: delayed
  retags:
    "app:1-copy": app:1
    "log:1-copy": log:1
    "proxy:1-copy": proxy:1
startSeconds:
- 3
- 5
- 5
