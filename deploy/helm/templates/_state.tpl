{{/* Fails if a pool could keep state in a folder that ends with its pod, or that a run would not find. Takes the pool's path in the values, and its values. */}}
{{- define "holdfast.checkState" -}}
{{- $pool := index . 1 -}}
{{- $settings := list (list "defaultBackend" ($pool.defaultBackend | default "")) -}}
{{- range $pool.allowFileRoots }}{{ $settings = append $settings (list "allowFileRoots" .) }}{{ end -}}
{{- range regexFindAll `--(default-backend|allow-file-root)[=\n].*` (join "\n" $pool.extraArgs) -1 -}}
  {{- range regexReplaceAll `^--[a-z-]+[=\n]` . "" | splitList "," }}{{ $settings = append $settings (list "extraArgs" .) }}{{ end -}}
{{- end -}}

{{- range $setting := $settings -}}
  {{- $address := index $setting 1 -}}
  {{- if or (hasPrefix "file:" (lower $address)) (hasPrefix "/" $address) -}}
    {{- range $namespace := $pool.namespaces -}}
      {{- $folder := regexReplaceAll `^(?i:file):(//)?|\?.*` $address "" | replace "{namespace}" $namespace | clean -}}
      {{- $volume := include "holdfast.lastingVolume" (list $pool $folder) -}}
      {{- if not $volume -}}
        {{- fail (printf "%[1]s.%[2]s: %[3]s lies on no volume that outlives the pod, so every state in it would be lost. Mount one that all replicas share, with %[1]s.volumes and %[1]s.volumeMounts, or use a remote backend." (index $ 0) (index $setting 0) $folder) -}}
      {{- end -}}
      {{- if and (eq $volume "hostPath") (gt (int $pool.replicas) 1) -}}
        {{- fail (printf "%[1]s.%[2]s: %[3]s lies on a hostPath, so replicas on different nodes would each have a state of their own. Mount a volume that all share, set %[1]s.replicas to 1, or use a remote backend." (index $ 0) (index $setting 0) $folder) -}}
      {{- end -}}
      {{- range $own := list "/share" "/tmp" "/dev/shm" "/home/pulumi" "/home/runner" -}}
        {{- if or (hasPrefix (printf "%s/" $own) (printf "%s/" $folder)) (hasPrefix (printf "%s/" $folder) $own) -}}
          {{- fail (printf "%s.%s: %s overlaps %s, which each run has to itself, so the worker would refuse it. Mount the volume elsewhere, such as at /state." (index $ 0) (index $setting 0) $folder $own) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Is the kind of volume, such as nfs, of the innermost mount that holds a folder, if that is the same in the pool's next pod. Takes the pool's values and the folder. */}}
{{- define "holdfast.lastingVolume" -}}
{{- $pool := index . 0 -}}
{{- $folder := printf "%s/" (index . 1) -}}
{{- $mount := dict "mountPath" "" -}}
{{- range $pool.volumeMounts -}}
  {{- if and (hasPrefix (printf "%s/" (clean .mountPath)) $folder) (gt (len .mountPath) (len $mount.mountPath)) }}{{ $mount = . }}{{ end -}}
{{- end -}}
{{- range $pool.volumes -}}
  {{- /* A volume with no source is an emptyDir. */ -}}
  {{- $sources := omit . "name" "emptyDir" "ephemeral" "configMap" "secret" "projected" "downwardAPI" "gitRepo" "image" -}}
  {{- if and (eq .name (toString $mount.name)) $sources (not (regexMatch `\$\(POD_(NAME|UID)\)` (toString $mount.subPathExpr))) }}{{ keys $sources | first }}{{ end -}}
{{- end -}}
{{- end -}}
