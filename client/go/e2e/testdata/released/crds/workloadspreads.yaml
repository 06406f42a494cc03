apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadspreads.apps.kruise.io
spec:
  group: apps.kruise.io
  scope: Namespaced
  names:
    kind: WorkloadSpread
    listKind: WorkloadSpreadList
    plural: workloadspreads
    singular: workloadspread
    shortNames: [ws]
    categories: [podplan]
  # Never add a second version: nothing converts between them, so objects would be read in the wrong shape.
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .spec.targetRef.kind}
        - {name: Workload, type: string, jsonPath: .spec.targetRef.name}
        - {name: Planned, type: string, jsonPath: '.status.conditions[?(@.type=="Planned")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Why, type: string, jsonPath: '.status.conditions[?(@.type=="Planned")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: How a workload's pods are divided among subsets of the nodes.
          type: object
          required: [spec]
          properties:
            spec:
              description: What is wanted. Fields not listed here are kept, and the planner checks them.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [targetRef, subsets]
              properties:
                targetRef:
                  description: The workload whose pods are spread.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                subsets:
                  description: The places for pods, filled in this order.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                scheduleStrategy:
                  description: What happens to pods that a subset cannot schedule.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              description: What the controller last saw. The condition Planned says what it is waiting for.
              type: object
              x-kubernetes-preserve-unknown-fields: true
