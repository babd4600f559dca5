{{- if .Values.networkPolicy.enabled -}}
{{- $toArchive := ternary .Values.archive.egress list (not (empty .Values.archive.url)) -}}
{{- $controllerEgress := list -}}
{{- with .Values.networkPolicy.controllerEgress }}{{ $controllerEgress = concat . $toArchive }}{{ end -}}
{{- $workerEgress := list dict -}}
{{- with .Values.networkPolicy.workerEgress }}{{ $workerEgress = concat . $toArchive }}{{ end -}}
{{- range $component, $egress := dict "controller" $controllerEgress "worker" (include "holdfast.egressWithoutMetadata" $workerEgress | fromYamlArray) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "holdfast.metadata" (list $ (printf "%s-%s" (include "holdfast.name" $) $component)) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "holdfast.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  policyTypes: [Ingress{{ if $egress }}, Egress{{ end }}]
  {{- with $.Values.networkPolicy.metricsFrom }}
  ingress:
    - ports: [{port: metrics}]
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  {{- with $egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- range $name, $pool := include "holdfast.pools" . | fromYaml }}
{{- if $pool.cloudMetadataNamespaces }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "holdfast.metadata" (list $ (printf "%s-metadata-%s" (include "holdfast.name" $) $name)) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "holdfast.selector" $ | nindent 6 }}
      holdfast.dev/pool: {{ quote $name }}
  policyTypes: [Egress]
  egress:
    {{- /* An agent on the node may serve the address, and then only the rules as they were given are sure to reach it. */}}
    {{- toYaml $workerEgress | nindent 4 }}
    - to:
        {{- range (include "holdfast.metadataService" . | fromYaml).cidrs }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
{{- end }}
{{- end }}
{{- end }}
