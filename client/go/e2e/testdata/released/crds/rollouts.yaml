apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.rollouts.kruise.io
spec:
  group: rollouts.kruise.io
  scope: Namespaced
  names:
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    singular: rollout
    shortNames: [kro]
    categories: [podplan]
  # Never add a second version: nothing converts between them, so objects would be read in the wrong shape.
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Step, type: integer, jsonPath: .status.canaryStatus.currentStepIndex}
        - {name: State, type: string, jsonPath: .status.canaryStatus.currentStepState}
        - {name: Planned, type: string, jsonPath: '.status.conditions[?(@.type=="Planned")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Why, type: string, jsonPath: '.status.conditions[?(@.type=="Planned")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: The steps in which a Deployment or a CloneSet is released.
          type: object
          required: [spec]
          properties:
            spec:
              description: What is wanted. Fields not listed here are kept, and the planner checks them.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [objectRef, strategy]
              properties:
                objectRef:
                  description: Names the workload, under workloadRef.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                strategy:
                  description: The steps, and whether the release is paused.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                disabled:
                  description: Hands the workload back.
                  type: boolean
            status:
              description: What the controller last saw. The condition Planned says what it is waiting for.
              type: object
              x-kubernetes-preserve-unknown-fields: true
