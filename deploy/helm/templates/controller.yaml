{{- $args := list "--leader-elect" "--doctor-port=8082" -}}
{{- range $name, $pool := include "holdfast.pools" . | fromYaml -}}
  {{- $args = append $args (printf "--pool=%s=%s" $name (join "," $pool.namespaces)) -}}
{{- end -}}
{{- if .Values.allowCrossNamespaceRefs }}{{ $args = append $args "--allow-cross-namespace-refs" }}{{ end -}}
{{- with .Values.controller.snapshotBudgetMiB }}{{ $args = append $args (printf "--snapshot-budget-bytes=%d" (mul . 1048576)) }}{{ end -}}
{{- with .Values.controller.logBudgetMiB }}{{ $args = append $args (printf "--log-budget-bytes=%d" (mul . 1048576)) }}{{ end -}}
{{- with .Values.controller.stateBackupDays }}{{ $args = append $args (printf "--state-backup-retention=%dh" (mul . 24)) }}{{ end -}}
{{- with .Values.flux.namespace }}{{ $args = append $args (printf "--events-addr=http://notification-controller.%s.svc/" .) }}{{ end -}}
{{- $name := printf "%s-controller" (include "holdfast.name" .) -}}
{{ include "holdfast.workload" (dict "root" . "name" $name "component" "controller" "values" .Values.controller "args" $args "graceSeconds" 45) }}
