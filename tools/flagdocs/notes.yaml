# What docs/flags.md says of a flag beyond its --help, by program and flag. "more" follows the help's text, and
# "default" replaces a default that depends on the environment. Links are relative to docs/.
controller:
  artifact-host: {default: "`$SOURCE_CONTROLLER_LOCALHOST`"}
  aws-region: {default: "`$AWS_REGION`", more: "See [CloudFormation](cloudformation.md#fields)."}
  events-addr: {more: "See [Flux alerts](gitops.md#alerts)."}
  git-mirror:
    more: >-
      A prefix matches whole names of a host or a path, and the longest wins. The mirror is sent the repository's
      credentials, and its scheme must be allowed. A submodule's absolute URL is reached as it is written.
  metrics-addr: {more: "See [monitoring](monitoring.md)."}
  namespace: {default: "`$POD_NAMESPACE`, or `holdfast-system`"}
  pool: {more: "Unless it is listed, `default` is open to all. See [worker pools](install.md#worker-pools)."}
  require-pod-isolation: {more: "It gives every run [a pod](security.md#pods)."}
  archive: {more: "See [the archive](archive.md)."}
  archive-credentials-dir: {more: "See [its credentials](archive.md#credentials)."}
  snapshot-budget-bytes: {more: "See [the budget](retained-source.md#the-budget)."}
  log-budget-bytes: {more: "See [the budget](logs.md#the-budget)."}
  snapshot-grace: {more: "A [superseded source](retained-source.md#where-it-is-kept) does not wait that long."}
  template-bucket: {default: "`$TEMPLATE_BUCKET`"}
worker:
  archive: {more: "See [the archive](archive.md)."}
  archive-credentials-dir: {more: "See [its credentials](archive.md#credentials)."}
  allow-file-root: {more: "See [the sandbox](security.md#the-sandbox)."}
  aws-identity-namespaces: {more: "See [credentials](cloudformation.md#credentials)."}
  cloud-metadata-namespaces: {more: "See [the metadata services](install.md#the-clouds-metadata-services)."}
  concurrency: {more: "See [slots](run-environment.md#in-a-cluster)."}
  drain-timeout: {more: "See [recovery](recovery.md#what-happens-when)."}
  heartbeat-interval: {more: "See [heartbeats](temporal.md#heartbeats)."}
  layout: {more: "The chart sets `container`. See [the layouts](run-environment.md#on-one-machine)."}
  max-cache-bytes:
    more: The least recently used go first. The caches of a deleted namespace go within a minute.
  namespace: {default: "`$POD_NAMESPACE`, or `holdfast-system`"}
  namespaces-without-cloud-identity: {more: "See [service accounts](security.md#service-accounts)."}
  pass-env: {more: "See [the sandbox](security.md#the-sandbox)."}
  plain-env: {more: "See [what is not masked](security.md#what-is-not-masked)."}
  pod-grace: {more: "See [the ledger](recovery.md#the-ledger)."}
  require-pod-isolation: {more: "Set it on the controller too. See [pods](security.md#pods)."}
  runner-image: {more: "Without one, no run can have a pod."}
  sandbox: {more: "See [the sandbox](security.md#the-sandbox)."}
  stop-timeout: {more: "See [how a run is stopped](recovery.md#how-a-run-is-stopped)."}
  terraform-cli: {more: "See [OpenTofu or Terraform](terraform.md#opentofu-or-terraform)."}
  token-refresh: {more: "See [service accounts](security.md#service-accounts)."}
  work-dir: {default: "`holdfast-worker` in the temporary folder"}
