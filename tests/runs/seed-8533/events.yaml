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
    count-terminating: "true"
    in-place-resize: "true"
    native-deployments: "true"
    ready-conditions: "true"
    rebalance: "true"
    recreate-on-claim-change: "true"
    require-annotation-allow-list: "true"
    short-hash: "true"
    sort-sidecars-by-name: "true"
    store-defaults: "true"
    template-defaults: "false"
  reviewObjects: true
crashingImages:
- app:crashing
- log:crashing
- proxy:crashing
events:
- rest
- wait: 1
- lose: 7
- wait: 0
- apply: 01-cloneset-web.yaml
- wait: 0
- name: 4
- wait: 4
- apply: 02-cloneset-web.yaml
- wait: 400
- apply: 03-cloneset-web.yaml
- wait: 12
- label:
    key: apps.kruise.io/specified-delete
    pod: 0
    value: "true"
- wait: 1
- delete: WorkloadSpread/web
- wait: 4
- wait: 0
- apply: 04-cloneset-web.yaml
- wait: 7
- rest
- apply: 05-cloneset-web.yaml
- rest
- approveAll
- rest
kubelet:
  clockSkewSeconds: 40
  imageNames: originalTag
  noticeSeconds: 4
  resize: infeasible
  retags:
    "app:1-copy": app:1
    "log:1-copy": log:1
    "proxy:1-copy": proxy:1
startSeconds:
- 4
- 2
- 1
