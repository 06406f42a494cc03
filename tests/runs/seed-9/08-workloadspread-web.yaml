apiVersion: apps.kruise.io/v1alpha1
kind: WorkloadSpread
metadata:
  name: web
  namespace: shop
spec:
  subsets:
  - maxReplicas: 1
    name: zone-a
  - name: zone-b
  - name: zone-c
  targetRef:
    apiVersion: apps.kruise.io/v1alpha1
    kind: StatefulSet
    name: web
