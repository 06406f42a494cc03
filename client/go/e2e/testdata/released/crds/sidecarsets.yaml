apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sidecarsets.apps.kruise.io
spec:
  group: apps.kruise.io
  scope: Cluster
  names:
    kind: SidecarSet
    listKind: SidecarSetList
    plural: sidecarsets
    singular: sidecarset
    shortNames: [sidecar]
    categories: [podplan]
  # Never add a second version: nothing converts between them, so objects would be read in the wrong shape.
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Matched, type: integer, jsonPath: .status.matchedPods}
        - {name: Updated, type: integer, jsonPath: .status.updatedPods}
        - {name: Ready, type: integer, jsonPath: .status.readyPods}
        - {name: Planned, type: string, jsonPath: '.status.conditions[?(@.type=="Planned")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Why, type: string, jsonPath: '.status.conditions[?(@.type=="Planned")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: Sidecars that are injected into pods, and upgraded apart from them.
          type: object
          required: [spec]
          properties:
            spec:
              description: What is wanted. Fields not listed here are kept, and the planner checks them.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                selector:
                  description: The labels of the pods that get the sidecars.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                containers:
                  description: The sidecars.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                initContainers:
                  description: The init containers to add.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                volumes:
                  description: The volumes to add.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                injectionStrategy:
                  description: Whether new pods are injected, and with which revision.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                updateStrategy:
                  description: The limits and order of an upgrade of running pods.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              description: What the controller last saw. The condition Planned says what it is waiting for.
              type: object
              x-kubernetes-preserve-unknown-fields: true
