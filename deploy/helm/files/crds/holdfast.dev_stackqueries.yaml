---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    holdfast.dev/keep: "true"
  name: stackqueries.holdfast.dev
spec:
  group: holdfast.dev
  names:
    kind: StackQuery
    listKind: StackQueryList
    plural: stackqueries
    singular: stackquery
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          StackQuery asks the controller for something about the stacks of its namespace that only the operator can read, such
          as their archived runs. It is short-lived.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: StackQuerySpec is the question.
            properties:
              stackRef:
                description: StackRef names a Stack, a Terraform or a CloudFormationStack
                  in the same namespace.
                properties:
                  kind:
                    description: KindName names a kind that has a lifecycle.
                    enum:
                    - Stack
                    - Terraform
                    - CloudFormationStack
                    type: string
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  uid:
                    description: UID, if set, tells the object from earlier and later
                      ones of the same name.
                    maxLength: 128
                    type: string
                required:
                - kind
                - name
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
