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
    one-domain-at-a-time: topology.kubernetes.io/zone
    recreate-on-claim-change: "true"
    sort-sidecars-by-name: "true"
  performFirst: 1
  viewLagSeconds: 3
crashingImages:
- app:crashing
- log:crashing
- proxy:crashing
events:
- apply: 01-cloneset-web.yaml
- wait: 4
- abort
- wait: 0
- apply: 02-sidecarset-proxy.yaml
- wait: 12
- apply: 06-sidecarset-log.yaml
- apply: 08-cloneset-web.yaml
kubelet:
  imageNames: asInSpec
  retags:
    "app:1-copy": app:1
    "log:1-copy": log:1
    "proxy:1-copy": proxy:1
startSeconds:
- 11
- 6
- 3
