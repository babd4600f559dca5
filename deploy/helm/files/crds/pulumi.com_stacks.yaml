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
  name: stacks.pulumi.com
spec:
  group: pulumi.com
  names:
    categories:
    - pulumi
    kind: Stack
    listKind: StackList
    plural: stacks
    singular: stack
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.stack
      name: Stack
      priority: 10
      type: string
    - jsonPath: .status.lastUpdate.state
      name: Last Update
      type: string
    - jsonPath: .status.lastUpdate.lastResyncTime
      name: Age
      type: date
    - jsonPath: .status.lastUpdate.lastAttemptedCommit
      name: Last Commit
      priority: 10
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Reconciling")].reason
      name: Reconciling
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stalled")].reason
      name: Stalled
      type: string
    - jsonPath: .status.lastUpdate.permalink
      name: Permalink
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Stack is a Pulumi stack that Holdfast keeps deployed.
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
            description: StackSpec says what to deploy, where its state is and when
              to run.
            properties:
              accessTokenSecret:
                description: |-
                  AccessTokenSecret names a Secret whose key accessToken becomes
                  PULUMI_ACCESS_TOKEN. Prefer envRefs.
                type: string
              backend:
                description: Backend is the URL of the state backend.
                type: string
              branch:
                description: Branch is a branch, a tag or a full ref to follow.
                type: string
              commit:
                description: Commit is a full commit hash to stay on.
                type: string
              config:
                description: 'Config is plain configuration: a map of strings, numbers,
                  booleans, lists and objects.'
                x-kubernetes-preserve-unknown-fields: true
              configRef:
                additionalProperties:
                  description: ConfigMapRef names one key of a ConfigMap.
                  properties:
                    json:
                      description: JSON parses the text as JSON.
                      type: boolean
                    key:
                      type: string
                    name:
                      type: string
                  required:
                  - key
                  - name
                  type: object
                description: ConfigRef is plain configuration read from ConfigMaps.
                type: object
              continueResyncOnCommitMatch:
                description: ContinueResyncOnCommitMatch runs again every resync period,
                  changed or not.
                type: boolean
              destroyOnFinalize:
                description: DestroyOnFinalize destroys the resources when the Stack
                  is deleted.
                type: boolean
              driftDetection:
                description: DriftDetection compares the cloud with the state at an
                  interval.
                properties:
                  interval:
                    description: Interval is the time between checks. The default
                      is 1h.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  mode:
                    description: |-
                      Mode is Report (the default) to set the Drifted condition and change nothing,
                      or Correct to repair, through approval where that is required.
                    enum:
                    - Report
                    - Correct
                    type: string
                type: object
              envRefs:
                additionalProperties:
                  description: ResourceRef is a value, or the place to read one from.
                  properties:
                    env:
                      description: EnvSelector names a variable of the operator.
                      properties:
                        name:
                          type: string
                      required:
                      - name
                      type: object
                    filesystem:
                      description: FSSelector names a file of the operator.
                      properties:
                        path:
                          type: string
                      required:
                      - path
                      type: object
                    literal:
                      description: LiteralRef is a value written inline.
                      properties:
                        value:
                          type: string
                      required:
                      - value
                      type: object
                    secret:
                      description: SecretSelector names one key of a Secret.
                      properties:
                        key:
                          type: string
                        name:
                          type: string
                        namespace:
                          description: Namespace, if given, must be the object's own.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type:
                      description: |-
                        Type is Secret or Literal, and selects the field of that name. Env and FS
                        are refused, because they would read from the operator itself.
                      type: string
                  required:
                  - type
                  type: object
                description: EnvRefs sets environment variables.
                type: object
              envSecrets:
                description: EnvSecrets names Secrets whose every key becomes a variable.
                  Prefer envRefs.
                items:
                  type: string
                type: array
              environment:
                description: Environment lists Pulumi ESC environments to add to the
                  stack, in order.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              envs:
                description: Envs names ConfigMaps whose every key becomes a variable.
                  Prefer envRefs.
                items:
                  type: string
                type: array
              expectNoRefreshChanges:
                description: ExpectNoRefreshChanges fails a run before any change
                  if its refresh finds drift.
                type: boolean
              finalizeTimeout:
                description: |-
                  FinalizeTimeout is how long a deletion may take before the object is
                  finalized with an OrphanRecord: a duration, or Never. The default is 24h.
                pattern: ^(Never|0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                type: string
              fluxSource:
                description: FluxSource takes the program from the artifact of a Flux
                  source.
                properties:
                  dir:
                    description: Dir is the project's folder in the artifact.
                    type: string
                  sourceRef:
                    description: |-
                      FluxSourceReference names an object in the same namespace, of any kind that
                      has status.artifact.
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      name:
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    type: object
                required:
                - sourceRef
                type: object
              gitAuth:
                description: GitAuth contains the repository's credentials. The first
                  form given is used.
                properties:
                  accessToken:
                    description: ResourceRef is a value, or the place to read one
                      from.
                    properties:
                      env:
                        description: EnvSelector names a variable of the operator.
                        properties:
                          name:
                            type: string
                        required:
                        - name
                        type: object
                      filesystem:
                        description: FSSelector names a file of the operator.
                        properties:
                          path:
                            type: string
                        required:
                        - path
                        type: object
                      literal:
                        description: LiteralRef is a value written inline.
                        properties:
                          value:
                            type: string
                        required:
                        - value
                        type: object
                      secret:
                        description: SecretSelector names one key of a Secret.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace, if given, must be the object's
                              own.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      type:
                        description: |-
                          Type is Secret or Literal, and selects the field of that name. Env and FS
                          are refused, because they would read from the operator itself.
                        type: string
                    required:
                    - type
                    type: object
                  basicAuth:
                    description: BasicAuth is a user name and password.
                    properties:
                      password:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      userName:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - password
                    - userName
                    type: object
                  githubApp:
                    description: GitHubAppAuth is an installation of a GitHub App.
                    properties:
                      apiURL:
                        description: APIURL is the API of a GitHub Enterprise Server.
                        type: string
                      appID:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      installationID:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      privateKey:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - appID
                    - installationID
                    - privateKey
                    type: object
                  sshAuth:
                    description: SSHAuth is an SSH key.
                    properties:
                      knownHosts:
                        description: |-
                          KnownHosts contains the server's keys in known_hosts format. Without it, the
                          key known_hosts of the private key's Secret is used, or else the operator's list.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      password:
                        description: Password is the key's passphrase.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      sshPrivateKey:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - sshPrivateKey
                    type: object
                type: object
              gitAuthSecret:
                description: |-
                  GitAuthSecret names a Secret with the keys sshPrivateKey (and password and
                  known_hosts), accessToken, or username and password. It overrides gitAuth.
                type: string
              healthChecks:
                description: |-
                  HealthChecks must pass, after each apply and then periodically, for the
                  object to be Ready.
                items:
                  description: HealthCheck is one check. In url and address, ${{ .name
                    }} stands for an output.
                  properties:
                    address:
                      description: Address is a host and port that must accept a connection.
                      type: string
                    interval:
                      description: |-
                        Interval is the time between checks. All run together, at the shortest that
                        any asks for. The default is 1m.
                      type: string
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    timeout:
                      description: Timeout bounds the check. The default is 20s.
                      type: string
                    type:
                      description: HealthCheckType says how a health check is made.
                      enum:
                      - http
                      - tcp
                      type: string
                    url:
                      description: URL must answer a GET with a status from 200 to
                        399.
                      type: string
                  required:
                  - name
                  - type
                  type: object
                maxItems: 64
                type: array
              isolation:
                description: |-
                  Isolation is Sandbox (the default) to run on a worker, or Pod for a pod made for each run. A service account,
                  a pod-level field or the administrator can make it Pod too, and status.site then says why.
                enum:
                - Sandbox
                - Pod
                type: string
              onInterruptedCreate:
                description: |-
                  OnInterruptedCreate is Hold (the default) to apply nothing until each interrupted
                  create is settled, or Report to list them in the status and go on, which may make
                  duplicates. Where Hold is written out, the destroy waits too.
                enum:
                - Report
                - Hold
                type: string
              prerequisites:
                description: |-
                  Prerequisites are objects in the same namespace that deploy before this one
                  and are destroyed after it.
                items:
                  description: PrerequisiteRef names an object that must have succeeded.
                  properties:
                    kind:
                      description: Kind is Stack by default.
                      enum:
                      - Stack
                      - Terraform
                      - CloudFormationStack
                      type: string
                    name:
                      type: string
                    requirement:
                      description: RequirementSpec asks more of a prerequisite than
                        success.
                      properties:
                        succeededWithinDuration:
                          description: SucceededWithinDuration runs the prerequisite
                            again if its last success is older.
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                type: array
              preview:
                description: Preview runs previews in place of updates, and never
                  destroys.
                type: boolean
              programRef:
                description: ProgramRef takes the program from a Program in the same
                  namespace.
                properties:
                  name:
                    type: string
                required:
                - name
                type: object
              projectRepo:
                description: ProjectRepo is the repository's URL.
                type: string
              refresh:
                description: Refresh reads the cloud before each update or preview.
                type: boolean
              repoDir:
                description: RepoDir is the project's folder in the repository.
                type: string
              requireApproval:
                description: |-
                  RequireApproval says which plans wait for approval: Never (the
                  default), Always, or Destructive for plans that delete or replace.
                enum:
                - Never
                - Always
                - Destructive
                type: string
              resyncFrequencySeconds:
                description: |-
                  ResyncFrequencySeconds is the period of resyncs and of polling a branch.
                  Anything below 60 means 60.
                format: int64
                type: integer
              retryMaxBackoffDurationSeconds:
                description: RetryMaxBackoffDurationSeconds caps the wait between
                  retries. The default is 900.
                format: int64
                type: integer
              retryOnUpdateConflict:
                description: RetryOnUpdateConflict is accepted. A locked stack is
                  always retried.
                type: boolean
              rollout:
                description: Rollout holds every new revision or input until a StackRollout
                  promotes it.
                properties:
                  from:
                    description: From names one more namespace whose rollouts may
                      promote the object's changes.
                    type: string
                type: object
              runProgram:
                description: RunProgram runs the program during a destroy. The source
                  is retained for that.
                type: boolean
              runTimeout:
                description: |-
                  RunTimeout is how long one run may take before it is stopped and counted
                  as a failure. The default is 6h.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              secrets:
                additionalProperties:
                  type: string
                description: Secrets is secret configuration written inline. Prefer
                  secretsRef.
                type: object
              secretsProvider:
                description: |-
                  SecretsProvider encrypts the secrets of a stack that Holdfast creates. It
                  has no effect on a stack that exists.
                type: string
              secretsRef:
                additionalProperties:
                  description: ResourceRef is a value, or the place to read one from.
                  properties:
                    env:
                      description: EnvSelector names a variable of the operator.
                      properties:
                        name:
                          type: string
                      required:
                      - name
                      type: object
                    filesystem:
                      description: FSSelector names a file of the operator.
                      properties:
                        path:
                          type: string
                      required:
                      - path
                      type: object
                    literal:
                      description: LiteralRef is a value written inline.
                      properties:
                        value:
                          type: string
                      required:
                      - value
                      type: object
                    secret:
                      description: SecretSelector names one key of a Secret.
                      properties:
                        key:
                          type: string
                        name:
                          type: string
                        namespace:
                          description: Namespace, if given, must be the object's own.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type:
                      description: |-
                        Type is Secret or Literal, and selects the field of that name. Env and FS
                        are refused, because they would read from the operator itself.
                      type: string
                  required:
                  - type
                  type: object
                description: SecretsRef is secret configuration.
                type: object
              serviceAccountName:
                description: ServiceAccountName is the service account that a run
                  acts as.
                type: string
              shallow:
                description: Shallow fetches no history.
                type: boolean
              stack:
                description: 'Stack is the Pulumi stack''s name: dev, org/dev or org/project/dev.'
                type: string
              suspend:
                description: |-
                  Suspend starts no new runs. A run in flight finishes. Deleting a suspended
                  object destroys nothing and leaves an OrphanRecord.
                type: boolean
              targetDependents:
                description: TargetDependents includes what depends on the targets.
                type: boolean
              targets:
                description: Targets limits updates and previews to these URNs. It
                  never limits a destroy.
                items:
                  type: string
                type: array
              triggerPaths:
                description: |-
                  TriggerPaths are folders, files or globs, relative to the source's root.
                  A new revision that changes nothing under them starts no run.
                items:
                  type: string
                type: array
              updateTemplate:
                description: UpdateTemplate adjusts the options of each run.
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  metadata:
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: UpdateSpec contains the settings of an UpdateTemplate.
                    properties:
                      continueOnError:
                        type: boolean
                      expectNoChanges:
                        description: ExpectNoChanges fails a run that finds anything
                          to change.
                        type: boolean
                      message:
                        description: Message is recorded with each update in the backend.
                        type: string
                      parallel:
                        description: Parallel is how many resource operations may
                          run at once.
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      refresh:
                        description: Refresh replaces the Stack's refresh, and applies
                          to the destroy as well.
                        type: boolean
                      remove:
                        description: Remove deletes the stack from the backend after
                          the destroy on deletion.
                        type: boolean
                      replace:
                        description: Replace lists URNs to replace.
                        items:
                          type: string
                        type: array
                      runProgram:
                        type: boolean
                      stackName:
                        description: StackName replaces the Stack's stack.
                        type: string
                      target:
                        description: Target replaces the Stack's targets. It never
                          limits the destroy on deletion.
                        items:
                          type: string
                        type: array
                      targetDependents:
                        type: boolean
                      ttlAfterCompleted:
                        description: TTLAfterCompleted has no effect.
                        type: string
                      type:
                        description: |-
                          Type runs preview, refresh or destroy in place of up. It never changes what
                          a deletion runs.
                        type: string
                      workspaceName:
                        description: WorkspaceName has no effect.
                        type: string
                    type: object
                  status:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              useLocalStackOnly:
                description: UseLocalStackOnly stalls, rather than creates, when the
                  backend lacks the stack.
                type: boolean
              workerPool:
                description: |-
                  WorkerPool names the workers that take the object's runs. The administrator
                  says which namespaces may use each.
                type: string
              workspaceReclaimPolicy:
                description: WorkspaceReclaimPolicy is accepted. No workspace outlives
                  its run.
                enum:
                - Retain
                - Delete
                type: string
              workspaceTemplate:
                description: WorkspaceTemplate adjusts where a run takes place.
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  metadata:
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: WorkspaceSpec contains the settings of a WorkspaceTemplate.
                    properties:
                      env:
                        description: Env sets variables, overriding all others.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      maxLength: 64
                                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      envFrom:
                        description: EnvFrom sets variables in bulk, beneath all others.
                        items:
                          description: EnvFromSource represents the source of a set
                            of ConfigMaps or Secrets
                          properties:
                            configMapRef:
                              description: The ConfigMap to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap must
                                    be defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            prefix:
                              description: |-
                                Optional text to prepend to the name of each environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            secretRef:
                              description: The Secret to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret must be
                                    defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        type: array
                      flux:
                        description: Flux takes the program from an artifact at a
                          fixed address.
                        properties:
                          digest:
                            type: string
                          dir:
                            type: string
                          url:
                            type: string
                        type: object
                      git:
                        description: Git overrides the Stack's git fields, one by
                          one.
                        properties:
                          auth:
                            description: WorkspaceGitAuth contains the credentials
                              of a WorkspaceGit.
                            properties:
                              githubApp:
                                description: WorkspaceGitHubApp is an installation
                                  of a GitHub App.
                                properties:
                                  appID:
                                    description: SecretKeySelector selects a key of
                                      a Secret.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  installationID:
                                    description: SecretKeySelector selects a key of
                                      a Secret.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  privateKey:
                                    description: SecretKeySelector selects a key of
                                      a Secret.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              password:
                                description: SecretKeySelector selects a key of a
                                  Secret.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              sshPrivateKey:
                                description: SecretKeySelector selects a key of a
                                  Secret.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              token:
                                description: SecretKeySelector selects a key of a
                                  Secret.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              username:
                                description: SecretKeySelector selects a key of a
                                  Secret.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          dir:
                            type: string
                          ref:
                            type: string
                          shallow:
                            type: boolean
                          url:
                            type: string
                        type: object
                      image:
                        type: string
                      imagePullPolicy:
                        type: string
                      local:
                        description: Local takes the program from the pod's image
                          or volumes.
                        properties:
                          dir:
                            type: string
                        type: object
                      podTemplate:
                        x-kubernetes-preserve-unknown-fields: true
                      projectInfo:
                        description: ProjectInfo stands in for a source with a project
                          that has no program.
                        properties:
                          name:
                            type: string
                          runtime:
                            type: string
                        required:
                        - name
                        - runtime
                        type: object
                      pulumiLogLevel:
                        description: PulumiLogLevel is the CLI's verbosity.
                        format: int64
                        minimum: 0
                        type: integer
                      resources:
                        x-kubernetes-preserve-unknown-fields: true
                      securityProfile:
                        type: string
                      serviceAccountName:
                        type: string
                      serviceTemplate:
                        description: 'ServiceTemplate has no effect: a run has no
                          Service.'
                        x-kubernetes-preserve-unknown-fields: true
                      stacks:
                        description: Stacks are further stacks to select or create,
                          and to configure, before a run.
                        items:
                          description: WorkspaceStack is a stack to make ready before
                            a run.
                          properties:
                            config:
                              items:
                                description: ConfigItem is one configuration value.
                                properties:
                                  key:
                                    type: string
                                  path:
                                    description: Path reads the key as a property
                                      path, such as a.b[0].
                                    type: boolean
                                  secret:
                                    type: boolean
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                                  valueFrom:
                                    description: ConfigValueFrom takes a configuration
                                      value from the run's surroundings.
                                    properties:
                                      env:
                                        description: Env names a variable of the run.
                                        type: string
                                      json:
                                        description: JSON parses the text as JSON.
                                        type: boolean
                                      path:
                                        description: Path names a file in the pod.
                                        type: string
                                    type: object
                                type: object
                              type: array
                            create:
                              description: Create makes the stack if the backend lacks
                                it.
                              type: boolean
                            environment:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            name:
                              type: string
                            secretsProvider:
                              type: string
                          type: object
                        type: array
                    type: object
                  status:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              writeOutputsToSecret:
                description: WriteOutputsToSecret keeps the outputs in a Secret beside
                  the object.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                  name:
                    type: string
                  outputs:
                    description: Outputs selects outputs, each as "name" or as "name:key".
                      Empty means all.
                    items:
                      type: string
                    type: array
                required:
                - name
                type: object
            required:
            - stack
            type: object
          status:
            default:
              observedGeneration: -1
            description: StackStatus says what was deployed and what the Stack is
              doing or waiting for.
            properties:
              conditions:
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
              currentUpdate:
                description: CurrentUpdate is present while a run is in flight.
                properties:
                  commit:
                    type: string
                  generation:
                    format: int64
                    type: integer
                  name:
                    type: string
                  reconcileRequest:
                    type: string
                type: object
              history:
                description: History lists the last few runs, newest first, and always
                  the last success.
                items:
                  description: Run is one finished run.
                  properties:
                    approvedBy:
                      description: ApprovedBy says what is known of who approved that
                        plan.
                      type: string
                    cause:
                      description: Cause says why the run took place.
                      type: string
                    endedAt:
                      format: date-time
                      maxItems: 0
                      minItems: 1
                      pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    generation:
                      format: int64
                      type: integer
                    message:
                      description: Message has the counts of a run that succeeded,
                        or the error of one that did not.
                      type: string
                    name:
                      type: string
                    operation:
                      description: Operation is apply, preview, destroy, resolve or
                        operate.
                      type: string
                    outcome:
                      description: Outcome is succeeded, failed or cancelled.
                      type: string
                    planID:
                      description: PlanID is the id of the plan that the run made
                        or carried out.
                      type: string
                    revision:
                      type: string
                    site:
                      description: Site says where the run took place, and why.
                      properties:
                        message:
                          description: Message says all that in a sentence.
                          type: string
                        place:
                          description: Place is Sandbox, Pod, or Worker for an engine
                            that runs no tenant's code.
                          type: string
                        reason:
                          description: Reason says why, in one word.
                          type: string
                        serviceAccount:
                          description: ServiceAccount is the one that the run acted
                            as.
                          type: string
                      required:
                      - message
                      - place
                      - reason
                      type: object
                    stackOperation:
                      description: StackOperation names the StackOperation that the
                        run carried out.
                      type: string
                    startedAt:
                      format: date-time
                      maxItems: 0
                      minItems: 1
                      pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                  required:
                  - name
                  - operation
                  - outcome
                  type: object
                type: array
              identity:
                description: Identity says where the stack's state is.
                properties:
                  account:
                    description: Account is the Pulumi Cloud organization or the Azure
                      storage account, if the other fields were recorded without it.
                    type: string
                  backend:
                    description: Backend is the state's location, without credentials.
                    type: string
                  project:
                    type: string
                  stack:
                    type: string
                type: object
              ignoredForceFinalize:
                description: |-
                  IgnoredForceFinalize is a value of the force-finalize annotation that was
                  set before any deletion, and so will never act.
                type: string
              interruptedCreates:
                description: InterruptedCreates may exist in the cloud without being
                  in the state.
                items:
                  description: InterruptedCreate is a resource whose creation began
                    and was never recorded.
                  properties:
                    id:
                      description: ID is the cloud's id of the resource, if the create
                        completed.
                      type: string
                    progress:
                      description: |-
                        Progress is how far the create is known to have got, where the engine tells: Planned,
                        Started or Completed.
                      type: string
                    resource:
                      description: Resource is the engine's name for it; a Pulumi
                        URN, or a Terraform address.
                      type: string
                    type:
                      type: string
                  required:
                  - resource
                  type: object
                type: array
              lastHandledReconcileAt:
                description: LastHandledReconcileAt is the last value seen of reconcile.fluxcd.io/requestedAt.
                type: string
              lastUpdate:
                description: LastUpdate describes the last run that ended.
                properties:
                  failures:
                    description: Failures counts the failures in a row with the same
                      inputs.
                    format: int64
                    type: integer
                  generation:
                    format: int64
                    type: integer
                  lastAttemptedCommit:
                    type: string
                  lastResyncTime:
                    description: LastResyncTime is when the run ended.
                    format: date-time
                    maxItems: 0
                    minItems: 1
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  lastSuccessfulCommit:
                    type: string
                  message:
                    description: Message is the error, if any.
                    type: string
                  name:
                    type: string
                  permalink:
                    description: Permalink is the run's address in the backend's console,
                      if it has one.
                    type: string
                  reconcileRequest:
                    type: string
                  state:
                    description: State is succeeded or failed.
                    type: string
                  type:
                    description: Type is up, preview, refresh or destroy.
                    type: string
                type: object
              lifecycle:
                description: |-
                  Lifecycle is a copy of the workflow's record, from which the operator rebuilds a lost
                  workflow. Its content is not an API.
                x-kubernetes-preserve-unknown-fields: true
              observedGeneration:
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              observedReconcileRequest:
                description: ObservedReconcileRequest is the last value seen of pulumi.com/reconciliation-request.
                type: string
              outputs:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Outputs are those of the last successful update. Secret
                  values read [secret].
                type: object
              outputsSecret:
                description: OutputsSecret is the Secret that the outputs were last
                  written to.
                type: string
              plan:
                description: Plan is the plan that waits for approval.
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
              progress:
                description: Progress says how far the run in flight has got. It is
                  updated less often when many runs are in flight.
                properties:
                  active:
                    description: Active lists some of the resource steps that are
                      under way.
                    items:
                      type: string
                    type: array
                  done:
                    description: Done counts the resource steps that have ended.
                    type: integer
                  stage:
                    description: Stage is what the run is busy with.
                    type: string
                type: object
              projectInfo:
                description: ProjectInfo describes the project that was deployed.
                properties:
                  name:
                    type: string
                  runtime:
                    type: string
                required:
                - name
                - runtime
                type: object
              released:
                description: Released describes the change that a rollout last promoted.
                  It is present while spec.rollout is set.
                properties:
                  by:
                    description: By is the namespace and name of the rollout that
                      promoted the change.
                    type: string
                  record:
                    description: Record is what the operator remembers of the object's
                      promotions. Its content is not an API.
                    x-kubernetes-preserve-unknown-fields: true
                  revision:
                    description: Revision is the source revision of the promoted change.
                    type: string
                required:
                - record
                type: object
              site:
                description: Site says where the last fetch or run took place, and
                  why.
                properties:
                  message:
                    description: Message says all that in a sentence.
                    type: string
                  place:
                    description: Place is Sandbox, Pod, or Worker for an engine that
                      runs no tenant's code.
                    type: string
                  reason:
                    description: Reason says why, in one word.
                    type: string
                  serviceAccount:
                    description: ServiceAccount is the one that the run acted as.
                    type: string
                required:
                - message
                - place
                - reason
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.stack
      name: Stack
      priority: 10
      type: string
    - jsonPath: .status.lastUpdate.state
      name: Last Update
      type: string
    - jsonPath: .status.lastUpdate.lastResyncTime
      name: Age
      type: date
    - jsonPath: .status.lastUpdate.lastAttemptedCommit
      name: Last Commit
      priority: 10
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Reconciling")].reason
      name: Reconciling
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stalled")].reason
      name: Stalled
      type: string
    - jsonPath: .status.lastUpdate.permalink
      name: Permalink
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Stack is a Pulumi stack that Holdfast keeps deployed.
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
            description: StackSpec says what to deploy, where its state is and when
              to run.
            properties:
              accessTokenSecret:
                description: |-
                  AccessTokenSecret names a Secret whose key accessToken becomes
                  PULUMI_ACCESS_TOKEN. Prefer envRefs.
                type: string
              backend:
                description: Backend is the URL of the state backend.
                type: string
              branch:
                description: Branch is a branch, a tag or a full ref to follow.
                type: string
              commit:
                description: Commit is a full commit hash to stay on.
                type: string
              config:
                description: 'Config is plain configuration: a map of strings, numbers,
                  booleans, lists and objects.'
                x-kubernetes-preserve-unknown-fields: true
              configRef:
                additionalProperties:
                  description: ConfigMapRef names one key of a ConfigMap.
                  properties:
                    json:
                      description: JSON parses the text as JSON.
                      type: boolean
                    key:
                      type: string
                    name:
                      type: string
                  required:
                  - key
                  - name
                  type: object
                description: ConfigRef is plain configuration read from ConfigMaps.
                type: object
              continueResyncOnCommitMatch:
                description: ContinueResyncOnCommitMatch runs again every resync period,
                  changed or not.
                type: boolean
              destroyOnFinalize:
                description: DestroyOnFinalize destroys the resources when the Stack
                  is deleted.
                type: boolean
              driftDetection:
                description: DriftDetection compares the cloud with the state at an
                  interval.
                properties:
                  interval:
                    description: Interval is the time between checks. The default
                      is 1h.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  mode:
                    description: |-
                      Mode is Report (the default) to set the Drifted condition and change nothing,
                      or Correct to repair, through approval where that is required.
                    enum:
                    - Report
                    - Correct
                    type: string
                type: object
              envRefs:
                additionalProperties:
                  description: ResourceRef is a value, or the place to read one from.
                  properties:
                    env:
                      description: EnvSelector names a variable of the operator.
                      properties:
                        name:
                          type: string
                      required:
                      - name
                      type: object
                    filesystem:
                      description: FSSelector names a file of the operator.
                      properties:
                        path:
                          type: string
                      required:
                      - path
                      type: object
                    literal:
                      description: LiteralRef is a value written inline.
                      properties:
                        value:
                          type: string
                      required:
                      - value
                      type: object
                    secret:
                      description: SecretSelector names one key of a Secret.
                      properties:
                        key:
                          type: string
                        name:
                          type: string
                        namespace:
                          description: Namespace, if given, must be the object's own.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type:
                      description: |-
                        Type is Secret or Literal, and selects the field of that name. Env and FS
                        are refused, because they would read from the operator itself.
                      type: string
                  required:
                  - type
                  type: object
                description: EnvRefs sets environment variables.
                type: object
              envSecrets:
                description: EnvSecrets names Secrets whose every key becomes a variable.
                  Prefer envRefs.
                items:
                  type: string
                type: array
              environment:
                description: Environment lists Pulumi ESC environments to add to the
                  stack, in order.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              envs:
                description: Envs names ConfigMaps whose every key becomes a variable.
                  Prefer envRefs.
                items:
                  type: string
                type: array
              expectNoRefreshChanges:
                description: ExpectNoRefreshChanges fails a run before any change
                  if its refresh finds drift.
                type: boolean
              finalizeTimeout:
                description: |-
                  FinalizeTimeout is how long a deletion may take before the object is
                  finalized with an OrphanRecord: a duration, or Never. The default is 24h.
                pattern: ^(Never|0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                type: string
              fluxSource:
                description: FluxSource takes the program from the artifact of a Flux
                  source.
                properties:
                  dir:
                    description: Dir is the project's folder in the artifact.
                    type: string
                  sourceRef:
                    description: |-
                      FluxSourceReference names an object in the same namespace, of any kind that
                      has status.artifact.
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      name:
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    type: object
                required:
                - sourceRef
                type: object
              gitAuth:
                description: GitAuth contains the repository's credentials. The first
                  form given is used.
                properties:
                  accessToken:
                    description: ResourceRef is a value, or the place to read one
                      from.
                    properties:
                      env:
                        description: EnvSelector names a variable of the operator.
                        properties:
                          name:
                            type: string
                        required:
                        - name
                        type: object
                      filesystem:
                        description: FSSelector names a file of the operator.
                        properties:
                          path:
                            type: string
                        required:
                        - path
                        type: object
                      literal:
                        description: LiteralRef is a value written inline.
                        properties:
                          value:
                            type: string
                        required:
                        - value
                        type: object
                      secret:
                        description: SecretSelector names one key of a Secret.
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          namespace:
                            description: Namespace, if given, must be the object's
                              own.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      type:
                        description: |-
                          Type is Secret or Literal, and selects the field of that name. Env and FS
                          are refused, because they would read from the operator itself.
                        type: string
                    required:
                    - type
                    type: object
                  basicAuth:
                    description: BasicAuth is a user name and password.
                    properties:
                      password:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      userName:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - password
                    - userName
                    type: object
                  githubApp:
                    description: GitHubAppAuth is an installation of a GitHub App.
                    properties:
                      apiURL:
                        description: APIURL is the API of a GitHub Enterprise Server.
                        type: string
                      appID:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      installationID:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      privateKey:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - appID
                    - installationID
                    - privateKey
                    type: object
                  sshAuth:
                    description: SSHAuth is an SSH key.
                    properties:
                      knownHosts:
                        description: |-
                          KnownHosts contains the server's keys in known_hosts format. Without it, the
                          key known_hosts of the private key's Secret is used, or else the operator's list.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      password:
                        description: Password is the key's passphrase.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                      sshPrivateKey:
                        description: ResourceRef is a value, or the place to read
                          one from.
                        properties:
                          env:
                            description: EnvSelector names a variable of the operator.
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: FSSelector names a file of the operator.
                            properties:
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: LiteralRef is a value written inline.
                            properties:
                              value:
                                type: string
                            required:
                            - value
                            type: object
                          secret:
                            description: SecretSelector names one key of a Secret.
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              namespace:
                                description: Namespace, if given, must be the object's
                                  own.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: |-
                              Type is Secret or Literal, and selects the field of that name. Env and FS
                              are refused, because they would read from the operator itself.
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - sshPrivateKey
                    type: object
                type: object
              gitAuthSecret:
                description: |-
                  GitAuthSecret names a Secret with the keys sshPrivateKey (and password and
                  known_hosts), accessToken, or username and password. It overrides gitAuth.
                type: string
              healthChecks:
                description: |-
                  HealthChecks must pass, after each apply and then periodically, for the
                  object to be Ready.
                items:
                  description: HealthCheck is one check. In url and address, ${{ .name
                    }} stands for an output.
                  properties:
                    address:
                      description: Address is a host and port that must accept a connection.
                      type: string
                    interval:
                      description: |-
                        Interval is the time between checks. All run together, at the shortest that
                        any asks for. The default is 1m.
                      type: string
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    timeout:
                      description: Timeout bounds the check. The default is 20s.
                      type: string
                    type:
                      description: HealthCheckType says how a health check is made.
                      enum:
                      - http
                      - tcp
                      type: string
                    url:
                      description: URL must answer a GET with a status from 200 to
                        399.
                      type: string
                  required:
                  - name
                  - type
                  type: object
                maxItems: 64
                type: array
              isolation:
                description: |-
                  Isolation is Sandbox (the default) to run on a worker, or Pod for a pod made for each run. A service account,
                  a pod-level field or the administrator can make it Pod too, and status.site then says why.
                enum:
                - Sandbox
                - Pod
                type: string
              onInterruptedCreate:
                description: |-
                  OnInterruptedCreate is Hold (the default) to apply nothing until each interrupted
                  create is settled, or Report to list them in the status and go on, which may make
                  duplicates. Where Hold is written out, the destroy waits too.
                enum:
                - Report
                - Hold
                type: string
              prerequisites:
                description: |-
                  Prerequisites are objects in the same namespace that deploy before this one
                  and are destroyed after it.
                items:
                  description: PrerequisiteRef names an object that must have succeeded.
                  properties:
                    kind:
                      description: Kind is Stack by default.
                      enum:
                      - Stack
                      - Terraform
                      - CloudFormationStack
                      type: string
                    name:
                      type: string
                    requirement:
                      description: RequirementSpec asks more of a prerequisite than
                        success.
                      properties:
                        succeededWithinDuration:
                          description: SucceededWithinDuration runs the prerequisite
                            again if its last success is older.
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                type: array
              preview:
                description: Preview runs previews in place of updates, and never
                  destroys.
                type: boolean
              programRef:
                description: ProgramRef takes the program from a Program in the same
                  namespace.
                properties:
                  name:
                    type: string
                required:
                - name
                type: object
              projectRepo:
                description: ProjectRepo is the repository's URL.
                type: string
              refresh:
                description: Refresh reads the cloud before each update or preview.
                type: boolean
              repoDir:
                description: RepoDir is the project's folder in the repository.
                type: string
              requireApproval:
                description: |-
                  RequireApproval says which plans wait for approval: Never (the
                  default), Always, or Destructive for plans that delete or replace.
                enum:
                - Never
                - Always
                - Destructive
                type: string
              resyncFrequencySeconds:
                description: |-
                  ResyncFrequencySeconds is the period of resyncs and of polling a branch.
                  Anything below 60 means 60.
                format: int64
                type: integer
              retryMaxBackoffDurationSeconds:
                description: RetryMaxBackoffDurationSeconds caps the wait between
                  retries. The default is 900.
                format: int64
                type: integer
              retryOnUpdateConflict:
                description: RetryOnUpdateConflict is accepted. A locked stack is
                  always retried.
                type: boolean
              rollout:
                description: Rollout holds every new revision or input until a StackRollout
                  promotes it.
                properties:
                  from:
                    description: From names one more namespace whose rollouts may
                      promote the object's changes.
                    type: string
                type: object
              runProgram:
                description: RunProgram runs the program during a destroy. The source
                  is retained for that.
                type: boolean
              runTimeout:
                description: |-
                  RunTimeout is how long one run may take before it is stopped and counted
                  as a failure. The default is 6h.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              secrets:
                additionalProperties:
                  type: string
                description: Secrets is secret configuration written inline. Prefer
                  secretsRef.
                type: object
              secretsProvider:
                description: |-
                  SecretsProvider encrypts the secrets of a stack that Holdfast creates. It
                  has no effect on a stack that exists.
                type: string
              secretsRef:
                additionalProperties:
                  description: ResourceRef is a value, or the place to read one from.
                  properties:
                    env:
                      description: EnvSelector names a variable of the operator.
                      properties:
                        name:
                          type: string
                      required:
                      - name
                      type: object
                    filesystem:
                      description: FSSelector names a file of the operator.
                      properties:
                        path:
                          type: string
                      required:
                      - path
                      type: object
                    literal:
                      description: LiteralRef is a value written inline.
                      properties:
                        value:
                          type: string
                      required:
                      - value
                      type: object
                    secret:
                      description: SecretSelector names one key of a Secret.
                      properties:
                        key:
                          type: string
                        name:
                          type: string
                        namespace:
                          description: Namespace, if given, must be the object's own.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type:
                      description: |-
                        Type is Secret or Literal, and selects the field of that name. Env and FS
                        are refused, because they would read from the operator itself.
                      type: string
                  required:
                  - type
                  type: object
                description: SecretsRef is secret configuration.
                type: object
              serviceAccountName:
                description: ServiceAccountName is the service account that a run
                  acts as.
                type: string
              shallow:
                description: Shallow fetches no history.
                type: boolean
              stack:
                description: 'Stack is the Pulumi stack''s name: dev, org/dev or org/project/dev.'
                type: string
              suspend:
                description: |-
                  Suspend starts no new runs. A run in flight finishes. Deleting a suspended
                  object destroys nothing and leaves an OrphanRecord.
                type: boolean
              targetDependents:
                description: TargetDependents includes what depends on the targets.
                type: boolean
              targets:
                description: Targets limits updates and previews to these URNs. It
                  never limits a destroy.
                items:
                  type: string
                type: array
              triggerPaths:
                description: |-
                  TriggerPaths are folders, files or globs, relative to the source's root.
                  A new revision that changes nothing under them starts no run.
                items:
                  type: string
                type: array
              updateTemplate:
                description: UpdateTemplate adjusts the options of each run.
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  metadata:
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: UpdateSpec contains the settings of an UpdateTemplate.
                    properties:
                      continueOnError:
                        type: boolean
                      expectNoChanges:
                        description: ExpectNoChanges fails a run that finds anything
                          to change.
                        type: boolean
                      message:
                        description: Message is recorded with each update in the backend.
                        type: string
                      parallel:
                        description: Parallel is how many resource operations may
                          run at once.
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      refresh:
                        description: Refresh replaces the Stack's refresh, and applies
                          to the destroy as well.
                        type: boolean
                      remove:
                        description: Remove deletes the stack from the backend after
                          the destroy on deletion.
                        type: boolean
                      replace:
                        description: Replace lists URNs to replace.
                        items:
                          type: string
                        type: array
                      runProgram:
                        type: boolean
                      stackName:
                        description: StackName replaces the Stack's stack.
                        type: string
                      target:
                        description: Target replaces the Stack's targets. It never
                          limits the destroy on deletion.
                        items:
                          type: string
                        type: array
                      targetDependents:
                        type: boolean
                      ttlAfterCompleted:
                        description: TTLAfterCompleted has no effect.
                        type: string
                      type:
                        description: |-
                          Type runs preview, refresh or destroy in place of up. It never changes what
                          a deletion runs.
                        type: string
                      workspaceName:
                        description: WorkspaceName has no effect.
                        type: string
                    type: object
                  status:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              useLocalStackOnly:
                description: UseLocalStackOnly stalls, rather than creates, when the
                  backend lacks the stack.
                type: boolean
              workerPool:
                description: |-
                  WorkerPool names the workers that take the object's runs. The administrator
                  says which namespaces may use each.
                type: string
              workspaceReclaimPolicy:
                description: WorkspaceReclaimPolicy is accepted. No workspace outlives
                  its run.
                enum:
                - Retain
                - Delete
                type: string
              workspaceTemplate:
                description: WorkspaceTemplate adjusts where a run takes place.
                properties:
                  apiVersion:
                    type: string
                  kind:
                    type: string
                  metadata:
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: WorkspaceSpec contains the settings of a WorkspaceTemplate.
                    properties:
                      env:
                        description: Env sets variables, overriding all others.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      maxLength: 64
                                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      envFrom:
                        description: EnvFrom sets variables in bulk, beneath all others.
                        items:
                          description: EnvFromSource represents the source of a set
                            of ConfigMaps or Secrets
                          properties:
                            configMapRef:
                              description: The ConfigMap to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap must
                                    be defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            prefix:
                              description: |-
                                Optional text to prepend to the name of each environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            secretRef:
                              description: The Secret to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret must be
                                    defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        type: array
                      flux:
                        description: Flux takes the program from an artifact at a
                          fixed address.
                        properties:
                          digest:
                            type: string
                          dir:
                            type: string
                          url:
                            type: string
                        type: object
                      git:
                        description: Git overrides the Stack's git fields, one by
                          one.
                        properties:
                          auth:
                            description: WorkspaceGitAuth contains the credentials
                              of a WorkspaceGit.
                            properties:
                              githubApp:
                                description: WorkspaceGitHubApp is an installation
                                  of a GitHub App.
                                properties:
                                  appID:
                                    description: SecretKeySelector selects a key of
                                      a Secret.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  installationID:
                                    description: SecretKeySelector selects a key of
                                      a Secret.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  privateKey:
                                    description: SecretKeySelector selects a key of
                                      a Secret.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              password:
                                description: SecretKeySelector selects a key of a
                                  Secret.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              sshPrivateKey:
                                description: SecretKeySelector selects a key of a
                                  Secret.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              token:
                                description: SecretKeySelector selects a key of a
                                  Secret.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              username:
                                description: SecretKeySelector selects a key of a
                                  Secret.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          dir:
                            type: string
                          ref:
                            type: string
                          shallow:
                            type: boolean
                          url:
                            type: string
                        type: object
                      image:
                        type: string
                      imagePullPolicy:
                        type: string
                      local:
                        description: Local takes the program from the pod's image
                          or volumes.
                        properties:
                          dir:
                            type: string
                        type: object
                      podTemplate:
                        x-kubernetes-preserve-unknown-fields: true
                      projectInfo:
                        description: ProjectInfo stands in for a source with a project
                          that has no program.
                        properties:
                          name:
                            type: string
                          runtime:
                            type: string
                        required:
                        - name
                        - runtime
                        type: object
                      pulumiLogLevel:
                        description: PulumiLogLevel is the CLI's verbosity.
                        format: int64
                        minimum: 0
                        type: integer
                      resources:
                        x-kubernetes-preserve-unknown-fields: true
                      securityProfile:
                        type: string
                      serviceAccountName:
                        type: string
                      serviceTemplate:
                        description: 'ServiceTemplate has no effect: a run has no
                          Service.'
                        x-kubernetes-preserve-unknown-fields: true
                      stacks:
                        description: Stacks are further stacks to select or create,
                          and to configure, before a run.
                        items:
                          description: WorkspaceStack is a stack to make ready before
                            a run.
                          properties:
                            config:
                              items:
                                description: ConfigItem is one configuration value.
                                properties:
                                  key:
                                    type: string
                                  path:
                                    description: Path reads the key as a property
                                      path, such as a.b[0].
                                    type: boolean
                                  secret:
                                    type: boolean
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                                  valueFrom:
                                    description: ConfigValueFrom takes a configuration
                                      value from the run's surroundings.
                                    properties:
                                      env:
                                        description: Env names a variable of the run.
                                        type: string
                                      json:
                                        description: JSON parses the text as JSON.
                                        type: boolean
                                      path:
                                        description: Path names a file in the pod.
                                        type: string
                                    type: object
                                type: object
                              type: array
                            create:
                              description: Create makes the stack if the backend lacks
                                it.
                              type: boolean
                            environment:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            name:
                              type: string
                            secretsProvider:
                              type: string
                          type: object
                        type: array
                    type: object
                  status:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              writeOutputsToSecret:
                description: WriteOutputsToSecret keeps the outputs in a Secret beside
                  the object.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                  name:
                    type: string
                  outputs:
                    description: Outputs selects outputs, each as "name" or as "name:key".
                      Empty means all.
                    items:
                      type: string
                    type: array
                required:
                - name
                type: object
            required:
            - stack
            type: object
          status:
            default:
              observedGeneration: -1
            description: StackStatus says what was deployed and what the Stack is
              doing or waiting for.
            properties:
              conditions:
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
              currentUpdate:
                description: CurrentUpdate is present while a run is in flight.
                properties:
                  commit:
                    type: string
                  generation:
                    format: int64
                    type: integer
                  name:
                    type: string
                  reconcileRequest:
                    type: string
                type: object
              history:
                description: History lists the last few runs, newest first, and always
                  the last success.
                items:
                  description: Run is one finished run.
                  properties:
                    approvedBy:
                      description: ApprovedBy says what is known of who approved that
                        plan.
                      type: string
                    cause:
                      description: Cause says why the run took place.
                      type: string
                    endedAt:
                      format: date-time
                      maxItems: 0
                      minItems: 1
                      pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    generation:
                      format: int64
                      type: integer
                    message:
                      description: Message has the counts of a run that succeeded,
                        or the error of one that did not.
                      type: string
                    name:
                      type: string
                    operation:
                      description: Operation is apply, preview, destroy, resolve or
                        operate.
                      type: string
                    outcome:
                      description: Outcome is succeeded, failed or cancelled.
                      type: string
                    planID:
                      description: PlanID is the id of the plan that the run made
                        or carried out.
                      type: string
                    revision:
                      type: string
                    site:
                      description: Site says where the run took place, and why.
                      properties:
                        message:
                          description: Message says all that in a sentence.
                          type: string
                        place:
                          description: Place is Sandbox, Pod, or Worker for an engine
                            that runs no tenant's code.
                          type: string
                        reason:
                          description: Reason says why, in one word.
                          type: string
                        serviceAccount:
                          description: ServiceAccount is the one that the run acted
                            as.
                          type: string
                      required:
                      - message
                      - place
                      - reason
                      type: object
                    stackOperation:
                      description: StackOperation names the StackOperation that the
                        run carried out.
                      type: string
                    startedAt:
                      format: date-time
                      maxItems: 0
                      minItems: 1
                      pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                  required:
                  - name
                  - operation
                  - outcome
                  type: object
                type: array
              identity:
                description: Identity says where the stack's state is.
                properties:
                  account:
                    description: Account is the Pulumi Cloud organization or the Azure
                      storage account, if the other fields were recorded without it.
                    type: string
                  backend:
                    description: Backend is the state's location, without credentials.
                    type: string
                  project:
                    type: string
                  stack:
                    type: string
                type: object
              ignoredForceFinalize:
                description: |-
                  IgnoredForceFinalize is a value of the force-finalize annotation that was
                  set before any deletion, and so will never act.
                type: string
              interruptedCreates:
                description: InterruptedCreates may exist in the cloud without being
                  in the state.
                items:
                  description: InterruptedCreate is a resource whose creation began
                    and was never recorded.
                  properties:
                    id:
                      description: ID is the cloud's id of the resource, if the create
                        completed.
                      type: string
                    progress:
                      description: |-
                        Progress is how far the create is known to have got, where the engine tells: Planned,
                        Started or Completed.
                      type: string
                    resource:
                      description: Resource is the engine's name for it; a Pulumi
                        URN, or a Terraform address.
                      type: string
                    type:
                      type: string
                  required:
                  - resource
                  type: object
                type: array
              lastHandledReconcileAt:
                description: LastHandledReconcileAt is the last value seen of reconcile.fluxcd.io/requestedAt.
                type: string
              lastUpdate:
                description: LastUpdate describes the last run that ended.
                properties:
                  failures:
                    description: Failures counts the failures in a row with the same
                      inputs.
                    format: int64
                    type: integer
                  generation:
                    format: int64
                    type: integer
                  lastAttemptedCommit:
                    type: string
                  lastResyncTime:
                    description: LastResyncTime is when the run ended.
                    format: date-time
                    maxItems: 0
                    minItems: 1
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  lastSuccessfulCommit:
                    type: string
                  message:
                    description: Message is the error, if any.
                    type: string
                  name:
                    type: string
                  permalink:
                    description: Permalink is the run's address in the backend's console,
                      if it has one.
                    type: string
                  reconcileRequest:
                    type: string
                  state:
                    description: State is succeeded or failed.
                    type: string
                  type:
                    description: Type is up, preview, refresh or destroy.
                    type: string
                type: object
              lifecycle:
                description: |-
                  Lifecycle is a copy of the workflow's record, from which the operator rebuilds a lost
                  workflow. Its content is not an API.
                x-kubernetes-preserve-unknown-fields: true
              observedGeneration:
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              observedReconcileRequest:
                description: ObservedReconcileRequest is the last value seen of pulumi.com/reconciliation-request.
                type: string
              outputs:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Outputs are those of the last successful update. Secret
                  values read [secret].
                type: object
              outputsSecret:
                description: OutputsSecret is the Secret that the outputs were last
                  written to.
                type: string
              plan:
                description: Plan is the plan that waits for approval.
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
              progress:
                description: Progress says how far the run in flight has got. It is
                  updated less often when many runs are in flight.
                properties:
                  active:
                    description: Active lists some of the resource steps that are
                      under way.
                    items:
                      type: string
                    type: array
                  done:
                    description: Done counts the resource steps that have ended.
                    type: integer
                  stage:
                    description: Stage is what the run is busy with.
                    type: string
                type: object
              projectInfo:
                description: ProjectInfo describes the project that was deployed.
                properties:
                  name:
                    type: string
                  runtime:
                    type: string
                required:
                - name
                - runtime
                type: object
              released:
                description: Released describes the change that a rollout last promoted.
                  It is present while spec.rollout is set.
                properties:
                  by:
                    description: By is the namespace and name of the rollout that
                      promoted the change.
                    type: string
                  record:
                    description: Record is what the operator remembers of the object's
                      promotions. Its content is not an API.
                    x-kubernetes-preserve-unknown-fields: true
                  revision:
                    description: Revision is the source revision of the promoted change.
                    type: string
                required:
                - record
                type: object
              site:
                description: Site says where the last fetch or run took place, and
                  why.
                properties:
                  message:
                    description: Message says all that in a sentence.
                    type: string
                  place:
                    description: Place is Sandbox, Pod, or Worker for an engine that
                      runs no tenant's code.
                    type: string
                  reason:
                    description: Reason says why, in one word.
                    type: string
                  serviceAccount:
                    description: ServiceAccount is the one that the run acted as.
                    type: string
                required:
                - message
                - place
                - reason
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
