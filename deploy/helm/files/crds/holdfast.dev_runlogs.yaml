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
  - additionalPrinterColumns:
    - jsonPath: .spec.stackRef.kind
      name: Kind
      type: string
    - jsonPath: .spec.stackRef.name
      name: Stack
      type: string
    - jsonPath: .spec.run
      name: Run
      type: string
    - jsonPath: .spec.operation
      name: Operation
      type: string
    - jsonPath: .spec.attempts[-1:].outcome
      name: Outcome
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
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
            description: RunLogSpec has some lines, and says whose they are. The chunks
              of one run may overlap.
            properties:
              attempts:
                description: Attempts are oldest first.
                items:
                  description: RunLogAttempt has some or all of what one attempt printed.
                  properties:
                    omittedResources:
                      description: OmittedResources counts the resources that were
                        left out of the record, to bound its size.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    outcome:
                      description: Outcome is set once the attempt has ended.
                      type: string
                    parts:
                      items:
                        description: RunLogPart is a range of an attempt's lines.
                        properties:
                          data:
                            description: Data is the lines, each ended by a newline,
                              gzipped.
                            format: byte
                            type: string
                          firstLine:
                            description: FirstLine counts from 0.
                            format: int64
                            minimum: 0
                            type: integer
                          lines:
                            description: Lines is 0 for lost lines whose number is
                              not known.
                            format: int64
                            minimum: 0
                            type: integer
                          missing:
                            description: Missing says why there is no data.
                            enum:
                            - Cut
                            - Lost
                            type: string
                        required:
                        - firstLine
                        - lines
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    record:
                      description: Record is the record of the attempt that has ended,
                        as gzipped JSON.
                      format: byte
                      type: string
                    startedAt:
                      description: StartedAt, in milliseconds since 1970, tells the
                        attempt from the run's others.
                      format: int64
                      type: integer
                    through:
                      description: |-
                        Through, if set, is the start of a later attempt. This entry then stands for all the attempts up to that one, and
                        only counts their lines.
                      format: int64
                      type: integer
                  required:
                  - startedAt
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              operation:
                description: Operation is what the run does, such as apply or plan.
                type: string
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
            x-kubernetes-validations:
            - message: a RunLog cannot be changed
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
