apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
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
                  description: The image's tag. Changing it starts a release.
                  type: string
                  maxLength: 63
                  pattern: '^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$'
                steps:
                  description: The pods that each step updates, as a number or a percentage. Each waits for approval.
                  type: array
                  items: {x-kubernetes-int-or-string: true}
                approved:
                  description: The step of a version that may end. It counts for no other.
                  type: object
                  required: [version, step]
                  properties:
                    version: {type: string}
                    step: {type: integer, minimum: 1}
            status:
              type: object
              properties:
                summary: {type: string}
                step: {type: integer}
