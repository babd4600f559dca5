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
  name: stackoperations.holdfast.dev
spec:
  group: holdfast.dev
  names:
    categories:
    - holdfast
    kind: StackOperation
    listKind: StackOperationList
    plural: stackoperations
    singular: stackoperation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.stackRef.kind
      name: Kind
      type: string
    - jsonPath: .spec.stackRef.name
      name: Stack
      type: string
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].status
      name: Succeeded
      type: string
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          StackOperation does one thing to a stack, once: it replaces, imports, forgets or moves resources, refreshes the state,
          or updates some targets.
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
            description: StackOperationSpec names the object, and exactly one thing
              to do. It cannot be changed.
            properties:
              forget:
                description: Forget lists the resources to remove from the state.
                  They stay in the cloud.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                maxItems: 64
                minItems: 1
                type: array
              import:
                description: Import takes an existing resource into the state.
                properties:
                  id:
                    description: ID is the cloud's id of the resource. Whoever can
                      read the StackOperation can read it, so it must not be a secret.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  resource:
                    description: Resource is the address.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  type:
                    description: Type is the resource's type, for an address that
                      does not include it.
                    maxLength: 256
                    type: string
                required:
                - id
                - resource
                type: object
              move:
                description: Move gives a resource in the state another address.
                properties:
                  from:
                    maxLength: 1024
                    minLength: 1
                    type: string
                  to:
                    maxLength: 1024
                    minLength: 1
                    type: string
                required:
                - from
                - to
                type: object
                x-kubernetes-validations:
                - message: from and to are the same address
                  rule: self.from != self.to
              refresh:
                description: Refresh makes the state match the cloud.
                type: boolean
              replace:
                description: Replace lists the resources to replace.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                maxItems: 64
                minItems: 1
                type: array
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
              targets:
                description: Targets lists the only resources to update.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                maxItems: 64
                minItems: 1
                type: array
            required:
            - stackRef
            type: object
            x-kubernetes-validations:
            - message: 'set exactly one of replace, forget, targets, import, move
                and refresh: true'
              rule: '[has(self.replace), has(self.forget), has(self.targets), has(self.__import__),
                has(self.move), has(self.refresh) && self.refresh].exists_one(set,
                set)'
            - message: the spec of a StackOperation cannot be changed; create another
              rule: self == oldSelf
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                message: Waiting for the controller.
                reason: Pending
                status: Unknown
                type: Succeeded
            description: StackOperationStatus says how far a StackOperation has got.
            properties:
              conditions:
                description: |-
                  Conditions has Succeeded, which is Unknown while the operation waits or runs, and says why. Once it is True or
                  False, it never changes.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      maxItems: 0
                      minItems: 1
                      pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              planID:
                description: PlanID is the id of the operation's plan, and PlanRun
                  the run that made it.
                type: string
              planRun:
                type: string
              run:
                description: Run is the run that carries the plan out.
                type: string
              stackUID:
                description: StackUID is the UID of the only object that the operation
                  may act on.
                type: string
              stateBackup:
                description: StateBackup names the copy of the state from before the
                  operation.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
