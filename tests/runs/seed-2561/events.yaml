controller:
  hookSeconds: 30
events:
- apply: 04-sidecarset-proxy.yaml
- apply: 05-deployment-web.yaml
startSeconds:
- 2
- 3
- 9
