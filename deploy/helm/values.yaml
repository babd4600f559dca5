temporal:
  # The frontend's host:port. In a trial it defaults to that of deploy/temporal/trial.yaml.
  address: ""
  # One Temporal namespace for each installation.
  namespace: holdfast
  # Accept a Temporal that asks for no credentials. Sandboxed programs share the worker's
  # network, so any of them could then approve, cancel or force-finalize every object.
  trial: false
  tls:
    # A Secret with the client certificate, as tls.crt and tls.key.
    secretName: ""
    # A Secret with the server's authority, as ca.crt. Without one, the image's roots are trusted.
    caSecretName: ""
    # The name in the server's certificate, if it is not the address's host.
    serverName: ""
  apiKey:
    # A Secret with an API key, as Temporal Cloud issues them.
    secretName: ""
    key: api-key

crds:
  # Install and upgrade the CRDs. Uninstalling keeps them either way.
  install: true

flux:
  # The namespace that Flux runs in, usually flux-system. Holdfast is then admitted to Flux's artifacts, and sends it events.
  namespace: ""
  # Put the NetworkPolicies for that in Flux's namespace. Turn it off if you write Flux's policies yourself.
  networkPolicy: true

# Serve only these namespaces, which must exist. Empty means all.
watchNamespaces: []

# Let sourceRef, dependsOn and cliConfigSecretRef name other namespaces.
allowCrossNamespaceRefs: false

# Add to Kubernetes' own roles: view may then read objects and their logs, and edit and admin may write objects.
# Whoever may write an object can run programs on the workers.
aggregateRoles: false

# Give every run a pod of its own, whatever its object says.
requirePodIsolation: false

# An object that names a service account runs in a pod, since only a pod has the account's cloud identity. In these
# namespaces no account has one, so such an object runs in the sandbox, unless its account is annotated; "*" is all.
namespacesWithoutCloudIdentity: []

# Runs' pods name the same Secrets, in their own namespaces. Holdfast copies no login there.
imagePullSecrets: []

# The HTTP proxy of the controller, the workers and all runs. Give its URL, or, if that has a password, a Secret with it as url.
proxy:
  url: ""
  secretName: ""
  # More hosts, .domains and address ranges to reach directly. The cluster's own and the clouds' metadata services always are.
  noProxy: []

# Certificate authorities, in PEM form, that the controller, the workers and all runs trust beside the public roots.
# Name a ConfigMap or a Secret in the operator's namespace.
trustedCA:
  configMapName: ""
  secretName: ""
  key: ca.crt

# Runs' pods keep providers, plugins and dependencies in their namespace's claim holdfast-cache, if it has one.
podCache:
  # A size, such as 20Gi, has that claim made in each namespace that lacks it.
  size: ""
  storageClassName: ""
  # With ReadWriteOnce, a namespace's pods that run at the same time must fit on one node.
  accessMode: ReadWriteOnce

# Keeps every run's record, plan and whole log, also after its object is deleted. See docs/archive.md.
archive:
  # s3://BUCKET/PREFIX?region=REGION, gs://BUCKET/PREFIX or azblob://CONTAINER/PREFIX?storage_account=NAME. Empty is none.
  url: ""
  # Or a folder: a ReadWriteMany claim in the operator's namespace, which the user 1000 may write to.
  claimName: ""
  # 0 keeps runs for ever.
  retentionDays: 90
  # The size of the records and plans that may wait in etcd while the archive is down.
  outboxBudgetMiB: 64
  # The controller reads, writes and deletes. Without a Secret, it uses its service account's cloud identity.
  controller:
    secretName: ""
    # Puts a token of the service account, for this audience, beside the Secret's keys.
    tokenAudience: ""
  # The workers of all pools only write logs. A pool that gives runs its own cloud identity needs the Secret.
  worker:
    secretName: ""
    tokenAudience: ""
  # NetworkPolicy egress rules for the bucket. They are added to networkPolicy's two lists, where those are not empty.
  egress: []

logLevel: info

controller:
  image:
    repository: holdfast/controller
    # Defaults to the chart's appVersion.
    tag: ""
    pullPolicy: IfNotPresent
  # One replica leads, and the others stand by.
  replicas: 2
  # The size of all snapshots past which no more sources are retained. Keep it well under etcd's quota, 2 GiB by default.
  snapshotBudgetMiB: 512
  # The size in etcd of all runs' logs past which the oldest are deleted. It comes on top of the snapshots'.
  logBudgetMiB: 256
  # How long the copy of a state from before a StackOperation is kept.
  stateBackupDays: 30
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  serviceAccountAnnotations: {}
  extraArgs: []
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# The default pool, which runs every object that names no other.
worker:
  image:
    repository: holdfast/worker
    tag: ""
    pullPolicy: IfNotPresent
  # The CLI of Terraforms that name none: OpenTofu or Terraform. The image must have it.
  # Empty is OpenTofu, unless the run's image has only Terraform.
  terraformCLI: ""
  # Each replica has one sandbox, so this is how many sandboxed runs go on at once.
  replicas: 3
  # How many runs that need no sandbox each replica drives at once: those in pods of their own,
  # CloudFormation and health checks.
  concurrency: 8
  resources:
    # The disk is for 10 GiB of caches, and one run's files.
    requests: {cpu: 500m, ephemeral-storage: 12Gi}
    # One run may use nearly all of this memory. As there is no memory request, the pod is given the whole limit.
    limits: {memory: 4Gi}
  # How long runs may go on once the pod is told to end.
  drainSeconds: 600
  # How long resource operations in flight may go on once a run is told to stop.
  stopSeconds: 90
  # How often a run tells Temporal its progress, and learns of a cancel: from 1 to 10. Temporal Cloud bills each heartbeat.
  heartbeatSeconds: 2
  # Print the masked logs of runs on the worker's stdout, for the cluster's log system. Whoever reads that reads every tenant's.
  logRuns: false
  # Confine engines with Landlock. Without it, a program has the worker's own credentials.
  sandbox: true
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

  # The values below give the pool its credentials and access. Other pools inherit none of them.

  # The namespaces that may use this pool; "*" is all.
  namespaces: ["*"]
  serviceAccountAnnotations: {}
  # The backend of stacks that name none. {namespace} stands for the object's namespace.
  # A file:// backend must lie on a lasting volume.
  defaultBackend: ""
  # Names of the worker's variables that every engine gets. A run that acts as its own service account
  # gets none that give a cloud identity.
  passEnv: []
  # Names of variables that contain no secret, and so are not masked; * stands for any text.
  plainEnv: []
  # The namespaces whose CloudFormation stacks may use the worker's own AWS credentials; "*" is all.
  awsIdentityNamespaces: []
  # The namespaces whose runs may get credentials from the cloud's metadata service; "*" is all. That is how a node's role,
  # an Azure managed identity and the worker's own EKS Pod Identity or GKE Workload Identity are served. The identity of a run's
  # own service account needs no entry. Any entry opens the pool's network to the service.
  cloudMetadataNamespaces: []
  # More paths that engines may read, such as the token of a cloud role.
  sandboxRead: []
  # Folders within which file:// backends and repositories may be. They may contain {namespace}, and must lie on a lasting volume.
  allowFileRoots: []
  extraArgs: []
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}

# More pools, by the name that spec.workerPool gives. Each takes the keys of worker, and needs namespaces.
pools: {}
#  production:
#    namespaces: [payments]
#    serviceAccountAnnotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/deploy"}
#    passEnv: [AWS_ROLE_ARN, AWS_WEB_IDENTITY_TOKEN_FILE, AWS_REGION]
#    plainEnv: [AWS_ROLE_ARN, AWS_WEB_IDENTITY_TOKEN_FILE, AWS_REGION]
#    sandboxRead: [/var/run/secrets/eks.amazonaws.com]

networkPolicy:
  # Admit nothing to Holdfast's pods but metricsFrom, and keep runs from the clouds' metadata services.
  enabled: true
  # The NetworkPolicy peers that may read metrics, which name every object.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # NetworkPolicy egress rules. Empty leaves egress open. Either way, workers cannot reach the metadata services.
  controllerEgress: []
  workerEgress: []

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  # Labels for all three, by which your Prometheus selects them.
  labels: {}
