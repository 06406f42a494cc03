apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clonesets.apps.kruise.io
spec:
  group: apps.kruise.io
  scope: Namespaced
  names:
    kind: CloneSet
    listKind: CloneSetList
    plural: clonesets
    singular: cloneset
    shortNames: [clone]
    categories: [podplan]
  # Never add a second version: nothing converts between them, so objects would be read in the wrong shape.
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.labelSelector
      additionalPrinterColumns:
        - {name: Desired, type: integer, jsonPath: .spec.replicas}
        - {name: Updated, type: integer, jsonPath: .status.updatedReplicas}
        - {name: Ready, type: integer, jsonPath: .status.readyReplicas}
        - {name: Total, type: integer, jsonPath: .status.replicas}
        - {name: Planned, type: string, jsonPath: '.status.conditions[?(@.type=="Planned")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Why, type: string, jsonPath: '.status.conditions[?(@.type=="Planned")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: A set of like pods that can be updated in place.
          type: object
          required: [spec]
          properties:
            spec:
              description: What is wanted. Fields not listed here are kept, and the planner checks them.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [selector, template]
              properties:
                replicas:
                  description: The number of pods wanted.
                  type: integer
                  format: int32
                  minimum: 0
                  default: 1
                selector:
                  description: The labels of its pods.
                  type: object
                  x-kubernetes-map-type: atomic
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: "cannot be changed, because the running pods would be let go"}
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {type: array, items: {type: string}}
                template:
                  description: The pod to make.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                volumeClaimTemplates:
                  description: The claims that each pod gets.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                scaleStrategy:
                  description: How pods are added and removed.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                updateStrategy:
                  description: The method, limits and order of an update.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                lifecycle:
                  description: Hooks that hold a pod before it serves, is updated or is deleted.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              description: What the controller last saw. The condition Planned says what it is waiting for.
              type: object
              x-kubernetes-preserve-unknown-fields: true
