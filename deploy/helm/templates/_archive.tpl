{{- define "holdfast.archiveFolder" -}}
/var/lib/holdfast-archive
{{- end -}}

{{/* The archive's args, mounts and volumes for one workload, as YAML. Takes the dict of holdfast.workload. */}}
{{- define "holdfast.archive" -}}
{{- $archive := .root.Values.archive -}}
{{- $own := get $archive .component -}}
{{- $args := list -}}
{{- $mounts := list -}}
{{- $volumes := list -}}
{{- if and $archive.url $archive.claimName -}}
  {{- fail "Set archive.url or archive.claimName, and not both." -}}
{{- else if $archive.claimName -}}
  {{- $args = list (printf "--archive=file://%s" (include "holdfast.archiveFolder" .)) -}}
  {{- $mounts = list (dict "name" "holdfast-archive" "mountPath" (include "holdfast.archiveFolder" .)) -}}
  {{- $volumes = list (dict "name" "holdfast-archive" "persistentVolumeClaim" (dict "claimName" $archive.claimName)) -}}
{{- else if $archive.url -}}
  {{- include "holdfast.checkArchive" . -}}
  {{- $args = list (printf "--archive=%s" $archive.url) -}}
  {{- if $own.secretName -}}
    {{- /* Optional, as a missing Secret must stop only the archive, and not the pod. */ -}}
    {{- $sources := list (dict "secret" (dict "name" $own.secretName "optional" true)) -}}
    {{- with $own.tokenAudience }}{{ $sources = append $sources (dict "serviceAccountToken" (dict "path" "token" "audience" .)) }}{{ end -}}
    {{- $args = append $args "--archive-credentials-dir=/var/run/holdfast/archive" -}}
    {{- $mounts = list (dict "name" "holdfast-archive" "mountPath" "/var/run/holdfast/archive" "readOnly" true) -}}
    {{- $volumes = list (dict "name" "holdfast-archive" "projected" (dict "sources" $sources)) -}}
  {{- end -}}
{{- end -}}
{{- if and $args (not .pool) -}}
  {{- $args = append $args (printf "--archive-retention=%dh" (mul $archive.retentionDays 24)) -}}
  {{- $args = append $args (printf "--archive-outbox-bytes=%d" (mul $archive.outboxBudgetMiB 1048576)) -}}
{{- end -}}
{{- dict "args" $args "mounts" $mounts "volumes" $volumes | toYaml -}}
{{- end -}}

{{/* Fails for the likely mistakes with a bucket, at which a pod would exit. Takes the dict of holdfast.workload. */}}
{{- define "holdfast.checkArchive" -}}
{{- $url := .root.Values.archive.url -}}
{{- $own := get .root.Values.archive .component -}}
{{- if hasPrefix "file:" $url -}}
  {{- fail "archive.url is a folder, which the controller and all workers must share. Name a ReadWriteMany claim in archive.claimName instead." -}}
{{- else if not (regexMatch `^(s3|gs|azblob)://[a-z0-9][a-z0-9._-]*(/[A-Za-z0-9._/-]*)?(\?((endpoint|kmskeyid|region|use_path_style|storage_account)=[^&@]*&?)+)?$` $url) -}}
  {{- fail "archive.url must be like s3://bucket/prefix?region=eu-west-1, with no credentials in it. docs/archive.md lists its parameters." -}}
{{- else if and (hasPrefix "s3:" $url) (not (regexMatch `[?&](region|endpoint)=[^&]` $url)) -}}
  {{- fail "archive.url needs the bucket's region, as in s3://bucket?region=eu-west-1." -}}
{{- else if and (hasPrefix "azblob:" $url) (not (regexMatch `[?&]storage_account=[^&]` $url)) -}}
  {{- fail "archive.url needs the storage account's name, as in azblob://container?storage_account=name." -}}
{{- else if and $own.tokenAudience (not $own.secretName) -}}
  {{- fail (printf "archive.%[1]s.tokenAudience needs archive.%[1]s.secretName, whose Secret says what the token is exchanged for." .component) -}}
{{- end -}}
{{- if and .pool (not $own.secretName) -}}
  {{- $identity := get (dict "s3" "AWS_(ACCESS_KEY|ROLE_ARN|CONTAINER_|PROFILE|SHARED_)" "gs" "GOOGLE_.*CREDENTIALS" "azblob" "AZURE_CLIENT_") (splitList ":" $url | first) -}}
  {{- $passed := regexMatch (printf "(?m)^%s" $identity) (join "\n" .values.passEnv) -}}
  {{- if or $passed .values.cloudMetadataNamespaces (and (hasPrefix "s3:" $url) .values.awsIdentityNamespaces) -}}
    {{- fail (printf "The pool %s gives runs its cloud identity, with which they could write to the archive. Give the archive credentials of its own, with archive.worker.secretName." .pool) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
