apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fleets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Fleet, plural: fleets, singular: fleet}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Version, type: string, jsonPath: .spec.version}
        - {name: Summary, type: string, jsonPath: .status.summary}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [replicas, repository, version]
              properties:
                replicas: {type: integer, format: int32, minimum: 0}
                repository:
                  description: The image without its tag.
                  type: string
                  x-kubernetes-validations: [{rule: self == oldSelf, message: only the version can change}]
                version:
                  description: The image's tag. Changing it starts a rollout.
                  type: string
                  maxLength: 63
                  pattern: '^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$'
                maxSurge: {x-kubernetes-int-or-string: true, default: 0}
                maxUnavailable: {x-kubernetes-int-or-string: true, default: 1}
            status:
              type: object
              properties:
                summary: {type: string}
                updatedAvailable: {type: integer}
