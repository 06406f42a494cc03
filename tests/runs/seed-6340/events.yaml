brokenImages:
- app:broken
- app:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- log:broken
- log:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- proxy:broken
- proxy:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
controller:
  hookSeconds: 1
  maxOperations: 4
  options:
    count-terminating: "true"
    kruise-namespace: sidecars
    ready-conditions: "true"
    sort-sidecars-by-name: "true"
    store-defaults: "true"
  viewLagSeconds: 3
crashingImages:
- app:crashing
- log:crashing
- proxy:crashing
events:
- apply: 01-sidecarset-log.yaml
- wait: 25
- apply: 02-sidecarset-log.yaml
- wait: 400
- apply: 03-cloneset-api.yaml
- wait: 10
- apply: 04-cloneset-api.yaml
- wait: 90
- apply: 05-deployment-web.yaml
- wait: 0
- apply: 06-deployment-web.yaml
- wait: 7
- loseZone: b
- wait: 25
- rest
- wait: 400
- apply: 07-deployment-web.yaml
- wait: 10
- apply: 08-deployment-web.yaml
- wait: 4
- rest
- wait: 1
- rest
- apply: 09-sidecarset-log.yaml
- apply: 10-deployment-web.yaml
- apply: 11-rollout-api.yaml
- apply: 12-cloneset-api.yaml
- rest
- approveAll
- rest
kubelet:
  imageNames: newestTag
  noticeSeconds: 4
  resize: unsupported
  retags:
    "app:1-copy": app:1
    "log:1-copy": log:1
    "proxy:1-copy": proxy:1
startSeconds:
- 4
- 2
- 5
