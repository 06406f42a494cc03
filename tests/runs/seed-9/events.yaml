controller:
  hookSeconds: 1
  options:
    rebalance: "true"
events:
- sicken: 6
- apply: 08-workloadspread-web.yaml
- rest
