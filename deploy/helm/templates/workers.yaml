{{- /* Helm renders this file first. The value is the chart's newest, which only an earlier chart's defaults lack. */ -}}
{{- if not (hasKey .Values "archive") -}}
  {{- fail "This chart's defaults are missing, since --reuse-values keeps those of the earlier chart. Use --reset-then-reuse-values." -}}
{{- end -}}
{{- range $name, $pool := include "holdfast.pools" . | fromYaml -}}
  {{- include "holdfast.checkState" (list (ternary "worker" (printf "pools.%s" $name) (eq $name "default")) $pool) -}}
  {{- $args := list
    (printf "--pool=%s" $name)
    (printf "--concurrency=%d" (int $pool.concurrency))
    (printf "--drain-timeout=%ds" (int $pool.drainSeconds))
    (printf "--stop-timeout=%ds" (int $pool.stopSeconds))
    (printf "--heartbeat-interval=%ds" (int $pool.heartbeatSeconds))
    (printf "--sandbox=%t" $pool.sandbox)
    (printf "--runner-image=%s" (include "holdfast.image" (list $ $pool.image)))
    (printf "--runner-image-pull-policy=%s" $pool.image.pullPolicy) -}}
  {{- $args = concat $args (include "holdfast.layoutArgs" . | fromYamlArray) -}}
  {{- $pullSecrets := list -}}
  {{- range $.Values.imagePullSecrets }}{{ $pullSecrets = append $pullSecrets .name }}{{ end -}}
  {{- $optional := dict
    "runner-image-pull-secrets" (join "," $pullSecrets)
    "trusted-ca-file" (and (include "holdfast.trustVolume" $) (printf "%s/ca.crt" (include "holdfast.trustDir" $)))
    "pod-cache-size" $.Values.podCache.size
    "pod-cache-storage-class" $.Values.podCache.storageClassName
    "pod-cache-read-write-many" (and (eq $.Values.podCache.accessMode "ReadWriteMany") "true")
    "log-runs" (and $pool.logRuns "true")
    "default-backend" $pool.defaultBackend
    "terraform-cli" $pool.terraformCLI
    "allow-file-root" (join "," $pool.allowFileRoots)
    "pass-env" (join "," $pool.passEnv)
    "plain-env" (join "," $pool.plainEnv)
    "cloud-metadata-namespaces" (join "," $pool.cloudMetadataNamespaces)
    "namespaces-without-cloud-identity" (join "," $.Values.namespacesWithoutCloudIdentity)
    "aws-identity-namespaces" (join "," $pool.awsIdentityNamespaces)
    "sandbox-read" (join "," $pool.sandboxRead) -}}
  {{- range $flag, $value := $optional -}}
    {{- if $value }}{{ $args = append $args (printf "--%s=%s" $flag $value) }}{{ end -}}
  {{- end -}}
  {{- /* The last 30 s are for killing what ignored the stop, and reporting it. */ -}}
  {{- $grace := add $pool.drainSeconds $pool.stopSeconds 30 -}}
  {{- $args = append $args (printf "--pod-grace=%ds" $grace) -}}
  {{- include "holdfast.workload" (dict "root" $ "name" $pool.name "component" "worker" "pool" $name "values" $pool "args" $args "graceSeconds" $grace) -}}
{{- end }}
