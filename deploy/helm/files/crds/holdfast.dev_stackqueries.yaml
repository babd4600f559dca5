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
  - additionalPrinterColumns:
    - jsonPath: .status.result
      name: Result
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          StackQuery asks the controller for something about the stacks of its namespace that only the operator can read, such
          as their archived runs. The controller answers once, and deletes the query with its answer after a minute.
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
            description: StackQuerySpec has exactly one question.
            properties:
              addresses:
                description: Addresses asks for a page of the addresses in the state
                  of an object that exists. It needs no archive.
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
              allNamespaces:
                description: |-
                  AllNamespaces asks for the runs of every namespace, deleted ones included. Only a query in the operator's
                  namespace may set it.
                type: boolean
              continue:
                description: Continue asks for the next page. It is the status.continue
                  of a query with the same question.
                maxLength: 2048
                type: string
              log:
                description: Log asks for a page of an archived run's log.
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
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  run:
                    description: Run is the run's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - run
                type: object
                x-kubernetes-validations:
                - message: give the name of the run's object
                  rule: has(self.name)
              ofNamespace:
                description: |-
                  OfNamespace asks about every namespace that has had this name, deleted ones included. Only a query in the operator's
                  namespace may set it.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              plan:
                description: Plan asks for the plan of an archived run.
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
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  run:
                    description: Run is the run's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - run
                type: object
                x-kubernetes-validations:
                - message: give the name of the run's object
                  rule: has(self.name)
              run:
                description: Run asks for the record of one archived run, with its
                  attempts.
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
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  run:
                    description: Run is the run's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - run
                type: object
                x-kubernetes-validations:
                - message: give the name of the run's object
                  rule: has(self.name)
              runs:
                description: Runs asks for a page of archived runs, newest first,
                  without their attempts.
                properties:
                  kind:
                    description: KindName names a kind that has a lifecycle.
                    enum:
                    - Stack
                    - Terraform
                    - CloudFormationStack
                    type: string
                  limit:
                    description: Limit is the most runs that the page may have. The
                      controller may give fewer.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  name:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  since:
                    description: Since leaves out the runs that began earlier.
                    format: date-time
                    maxItems: 0
                    minItems: 1
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  until:
                    description: Until leaves out the runs that began then or later.
                    format: date-time
                    maxItems: 0
                    minItems: 1
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                type: object
            type: object
            x-kubernetes-validations:
            - message: a question cannot be changed; create another StackQuery
              rule: self == oldSelf
            - message: set exactly one of runs, run, plan, log and addresses
              rule: '[has(self.runs), has(self.run), has(self.plan), has(self.log),
                has(self.addresses)].exists_one(asked, asked)'
            - message: allNamespaces goes only with runs, and not with ofNamespace
              rule: '!has(self.allNamespaces) || !self.allNamespaces || has(self.runs)
                && !has(self.ofNamespace)'
            - message: ask for addresses in the object's own namespace
              rule: '!has(self.addresses) || !has(self.ofNamespace)'
          status:
            description: StackQueryStatus has the answer, or names the objects that
              have it. The query owns those.
            properties:
              addresses:
                description: Addresses are sorted.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              continue:
                description: Continue is set if there may be another page.
                type: string
              incomplete:
                description: Incomplete has a sentence for each thing that the answer
                  lacks.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              logLost:
                description: LogLost says that some or all of the log could not be
                  stored in the archive.
                type: boolean
              message:
                description: Message says why there is no answer.
                type: string
              plan:
                description: Plan describes the plan, and names its ConfigMap. That
                  names the Secret which has the values.
                properties:
                  configMap:
                    description: |-
                      ConfigMap names the ConfigMap that has the plan's addresses and actions, under the key "plan".
                      The Secret of the same name has the plan's values too.
                    type: string
                  held:
                    description: Held says that the plan is of a change that a rollout
                      has yet to promote. It cannot be approved.
                    type: boolean
                  id:
                    description: ID is the plan's id.
                    type: string
                  isDestroyPlan:
                    description: IsDestroyPlan says that a Terraform's last plan was
                      made under spec.destroy.
                    type: boolean
                  isDriftDetectionPlan:
                    description: IsDriftDetectionPlan says that a Terraform's last
                      plan was made to correct drift.
                    type: boolean
                  lastApplied:
                    description: LastApplied is the id of the last plan that changed
                      something. Only a Terraform has it.
                    type: string
                  pending:
                    description: Pending is the id to approve. As under tofu-controller,
                      a planOnly Terraform has it too if its plan has changes.
                    type: string
                  preview:
                    description: Preview says that the object only previews, so that
                      nothing applies the plan.
                    type: boolean
                  revision:
                    description: Revision is the source revision that was planned.
                    type: string
                  stackOperation:
                    description: StackOperation names the StackOperation whose plan
                      this is. It is empty for a plan of the object's own.
                    type: string
                  summary:
                    description: Summary counts what the plan would do.
                    properties:
                      create:
                        type: integer
                      delete:
                        type: integer
                      forget:
                        description: Forget counts the resources that leave the state
                          and stay in the cloud.
                        type: integer
                      import:
                        description: Import counts existing resources taken into the
                          state.
                        type: integer
                      move:
                        description: Move counts the resources that get another address
                          in the state.
                        type: integer
                      other:
                        description: Other counts the changes to outputs, or to the
                          stack itself.
                        type: integer
                      replace:
                        type: integer
                      update:
                        type: integer
                    required:
                    - create
                    - delete
                    - replace
                    - update
                    type: object
                  warnings:
                    description: Warnings counts the plan's warnings and failed checks.
                    type: integer
                type: object
              result:
                description: |-
                  Result is empty until the controller has dealt with the query. It is then Answered, NoArchive, ArchiveDown, NotFound,
                  Refused or Failed.
                type: string
              runLogs:
                description: RunLogs names the RunLog objects that have the page of
                  the log, in order.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              runs:
                description: Runs has the records of the runs. For the question plan,
                  it has the record of the plan's run.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
