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
  name: cloudformationstacks.cloudformation.contrib.fluxcd.io
spec:
  group: cloudformation.contrib.fluxcd.io
  names:
    kind: CloudFormationStack
    listKind: CloudFormationStackList
    plural: cloudformationstacks
    shortNames:
    - cfnstack
    singular: cloudformationstack
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CloudFormationStack is an AWS CloudFormation stack that Holdfast
          keeps deployed.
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
            description: CloudFormationStackSpec says what to deploy, where, and when
              to run.
            properties:
              credentialsSecretRef:
                description: |-
                  CredentialsSecretRef names a Secret of AWS_* variables. Without it, runs use the
                  worker's own AWS credentials, where the administrator allows that.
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
                type: object
                x-kubernetes-map-type: atomic
              dependsOn:
                description: DependsOn names objects that deploy before this one and
                  are destroyed after it.
                items:
                  description: Dependency names an object that deploys before another
                    and is destroyed after it.
                  properties:
                    kind:
                      description: Kind defaults to the kind of the object that depends
                        on this one.
                      enum:
                      - Stack
                      - Terraform
                      - CloudFormationStack
                      type: string
                    name:
                      type: string
                    namespace:
                      description: Namespace may be another only where the administrator
                        allows it.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              destroyStackOnDeletion:
                default: false
                description: DestroyStackOnDeletion deletes the stack when the object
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
              finalizeTimeout:
                description: |-
                  FinalizeTimeout is how long a deletion may take before the object is
                  finalized with an OrphanRecord: a duration, or Never. The default is 24h.
                pattern: ^(Never|0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                type: string
              git:
                description: Git is the repository of the template. Set either this
                  or sourceRef.
                properties:
                  auth:
                    description: Auth contains the repository's credentials, in one
                      form.
                    properties:
                      accessToken:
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
                                    description: Namespace, if given, must be the
                                      object's own.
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
                                    description: Namespace, if given, must be the
                                      object's own.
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
                        description: GitHubAppAuth is an installation of a GitHub
                          App.
                        properties:
                          apiURL:
                            description: APIURL is the API of a GitHub Enterprise
                              Server.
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
                                    description: Namespace, if given, must be the
                                      object's own.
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
                                    description: Namespace, if given, must be the
                                      object's own.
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
                                    description: Namespace, if given, must be the
                                      object's own.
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
                      secretRef:
                        description: |-
                          SecretRef names a Secret with the keys sshPrivateKey (and password and known_hosts), accessToken,
                          or username and password. Flux's keys identity and githubApp* are read too.
                        properties:
                          name:
                            minLength: 1
                            type: string
                        required:
                        - name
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
                                    description: Namespace, if given, must be the
                                      object's own.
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
                                    description: Namespace, if given, must be the
                                      object's own.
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
                                    description: Namespace, if given, must be the
                                      object's own.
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
                    x-kubernetes-validations:
                    - message: exactly one of the fields in [secretRef sshAuth accessToken
                        githubApp basicAuth] must be set
                      rule: (has(self.secretRef)?1:0)+(has(self.sshAuth)?1:0)+(has(self.accessToken)?1:0)+(has(self.githubApp)?1:0)+(has(self.basicAuth)?1:0)
                        == 1
                  branch:
                    description: Branch is a branch, a tag or a full ref to follow.
                    type: string
                  commit:
                    description: Commit is a full commit hash to stay on.
                    type: string
                    x-kubernetes-validations:
                    - message: give all 40 characters of the hash; a branch or a tag
                        goes in branch
                      rule: size(self) == 0 || self.matches('^[0-9a-fA-F]{40}$')
                  interval:
                    description: Interval is the time between polls of the branch.
                      The default is 1m, and so is anything shorter.
                    type: string
                  url:
                    description: URL is the repository's, by https, http or SSH.
                    minLength: 1
                    type: string
                required:
                - url
                type: object
                x-kubernetes-validations:
                - message: branch and commit are both set; keep the branch to follow
                    it, or the commit to stay on it
                  rule: '!has(self.branch) || !has(self.commit) || size(self.branch)
                    == 0 || size(self.commit) == 0'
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
              interval:
                description: Interval is the time between checks that the stack still
                  is as the template says.
                type: string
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
              pollInterval:
                default: 5s
                description: PollInterval is the time between polls of an operation
                  that AWS is carrying out.
                type: string
              region:
                description: Region overrides the region of the credentials, and the
                  administrator's default.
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
              retryInterval:
                description: RetryInterval is the first wait after a failure. The
                  default is interval.
                type: string
              roleARN:
                description: RoleARN is a role that runs assume with those credentials.
                type: string
              rollout:
                description: Rollout holds every new revision or input until a StackRollout
                  promotes it.
                properties:
                  from:
                    description: From names one more namespace whose rollouts may
                      promote the object's changes.
                    type: string
                type: object
              runTimeout:
                description: |-
                  RunTimeout is how long one run may take before it is stopped and counted
                  as a failure. The default is 6h.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              sourceRef:
                description: SourceRef names the Flux source of the template. Set
                  either this or git.
                properties:
                  apiVersion:
                    description: 'APIVersion is not read: the version that the cluster
                      prefers is used.'
                    type: string
                  kind:
                    enum:
                    - GitRepository
                    - Bucket
                    - OCIRepository
                    - ExternalArtifact
                    type: string
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Namespace may be another only where the administrator
                      allows it.
                    type: string
                required:
                - kind
                - name
                type: object
              stackName:
                description: StackName is the stack's name in AWS.
                maxLength: 128
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: stackName cannot be changed; create another object for
                    another stack
                  rule: self == oldSelf
              stackParameters:
                description: StackParameters are the template's parameters.
                items:
                  description: StackParameter is one parameter of the template.
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                    valueFrom:
                      description: ValueFrom takes the value from secretKeyRef or
                        configMapKeyRef. A Secret's value is masked everywhere.
                      maxProperties: 1
                      minProperties: 1
                      properties:
                        configMapKeyRef:
                          description: Selects a key from a ConfigMap.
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
                              description: Specify whether the ConfigMap or its key
                                must be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                        secretKeyRef:
                          description: SecretKeySelector selects a key of a Secret.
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
                              description: Specify whether the Secret or its key must
                                be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  required:
                  - key
                  type: object
                type: array
              stackTags:
                description: StackTags are added to the administrator's tags, and
                  override them.
                items:
                  description: StackTag is one tag of the stack.
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - value
                  type: object
                type: array
              suspend:
                description: |-
                  Suspend starts no new runs. A run in flight finishes. Deleting a suspended
                  object destroys nothing and leaves an OrphanRecord.
                type: boolean
              templateBucket:
                description: TemplateBucket takes a template of over 51,200 bytes.
                  It overrides the administrator's default.
                type: string
              templatePath:
                default: template.yaml
                description: TemplatePath is the template's file in the source.
                type: string
              triggerPaths:
                description: |-
                  TriggerPaths are folders, files or globs, relative to the source's root.
                  A new revision that changes nothing under them starts no run.
                items:
                  type: string
                type: array
              workerPool:
                description: |-
                  WorkerPool names the workers that take the object's runs. The administrator
                  says which namespaces may use each.
                type: string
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
            - interval
            - stackName
            type: object
            x-kubernetes-validations:
            - message: set exactly one of git and sourceRef
              rule: has(self.git) != has(self.sourceRef)
          status:
            default:
              observedGeneration: -1
            description: CloudFormationStackStatus says what was deployed and what
              the object is doing or waiting for.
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
              lastAppliedChangeSet:
                type: string
              lastAppliedRevision:
                type: string
              lastAttemptedChangeSet:
                description: |-
                  LastAttemptedChangeSet is the ARN of the last change set that was executed, and
                  LastAppliedChangeSet that of the last which succeeded.
                type: string
              lastAttemptedRevision:
                type: string
              lastHandledReconcileAt:
                description: LastHandledReconcileAt is the last value seen of reconcile.fluxcd.io/requestedAt.
                type: string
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
              outputs:
                additionalProperties:
                  type: string
                description: Outputs are those of the last successful run. A secret
                  parameter within one reads [secret].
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
              stackName:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
