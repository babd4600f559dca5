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
  name: runlogs.holdfast.dev
spec:
  group: holdfast.dev
  names:
    kind: RunLog
    listKind: RunLogList
    plural: runlogs
    singular: runlog
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: RunLog is one chunk of the masked output of a run. Holdfast writes
          and deletes these, and `holdfast logs` joins them.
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
            description: RunLogSpec has some lines, and says whose they are.
            properties:
              run:
                type: string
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
            required:
            - run
            - stackRef
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
