controller:
  hookSeconds: 30
events:
- apply: 04-sidecarset-log.yaml
- apply: 06-cloneset-web.yaml
