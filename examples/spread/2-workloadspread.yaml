# Added while the pods are running: two belong in zone a, and the rest in zone b.
apiVersion: apps.kruise.io/v1alpha1
kind: WorkloadSpread
metadata:
  name: zones
spec:
  targetRef:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    name: web
  subsets:
    - name: subset-a
      maxReplicas: 2
      requiredNodeSelectorTerm:
        matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values: [a]
      preferredNodeSelectorTerms:
        - weight: 1
          preference:
            matchFields:
              - key: metadata.name
                operator: In
                values: [a-1]
    - name: subset-b
      requiredNodeSelectorTerm:
        matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values: [b]
