brokenImages:
- app:broken
- app:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- log:broken
- log:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
- proxy:broken
- proxy:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
controller:
  hookSeconds: 30
events:
- apply: 01-cloneset-web.yaml
- wait: 400
- label:
    key: apps.kruise.io/specified-delete
    pod: 1
    value: "true"
- apply: 06-cloneset-web.yaml
- rest
- apply: 07-cloneset-web.yaml
