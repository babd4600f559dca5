{{- /*
The roles of files/people.yaml, and what they add to Kubernetes' own. The role view gets no StackQuery, so that it still
writes nothing. Kubernetes itself adds view to edit, and edit to admin.
*/ -}}
{{- $prefix := include "holdfast.name" . -}}
{{- $roles := dict -}}
{{- $aggregated := dict "view" list "edit" list -}}
{{- range .Files.Get "files/people.yaml" | splitList "---\n" -}}
  {{- $role := fromYaml . -}}
  {{- $name := trimPrefix "holdfast-" $role.metadata.name -}}
  {{- $_ := set $roles $name (dict "rules" $role.rules) -}}
  {{- $into := ternary "edit" "view" (eq $name "editor") -}}
  {{- range $role.rules -}}
    {{- if not (or (has "" .apiGroups) (and (eq $into "view") (has "create" .verbs))) -}}
      {{- $_ := set $aggregated $into (append (get $aggregated $into) .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if .Values.aggregateRoles -}}
  {{- range $into, $rules := $aggregated -}}
    {{- $_ := set $roles (printf "aggregate-to-%s" $into) (dict "rules" $rules "into" $into) -}}
  {{- end -}}
{{- end -}}

{{- range $name, $role := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $prefix }}-{{ $name }}
  labels:
    {{- include "holdfast.labels" $ | nindent 4 }}
    {{- with $role.into }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules:
  {{- toYaml $role.rules | nindent 2 }}
{{- end }}
