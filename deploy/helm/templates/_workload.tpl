{{/*
The account, Deployment and disruption budget of the controller or of one pool. Takes a dict of
root, name, component, values, args, graceSeconds and, for a pool, pool.
*/}}
{{- define "holdfast.workload" -}}
{{- $root := .root -}}
{{- $values := .values -}}
{{- $selector := set (include "holdfast.selector" $root | fromYaml) "app.kubernetes.io/component" .component -}}
{{- with .pool }}{{ $_ := set $selector "holdfast.dev/pool" . }}{{ end -}}
{{- $archive := include "holdfast.archive" . | fromYaml -}}
{{- $authorities := include "holdfast.trustVolume" $root -}}
{{- $credentials := include "holdfast.temporalFiles" $root | trim }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "holdfast.metadata" (list $root .name) | nindent 2 }}
  {{- with $values.serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "holdfast.metadata" (list $root .name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "holdfast.metadata" (list $root .name) | nindent 2 }}
spec:
  replicas: {{ int $values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 50%}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (dict) $selector ($values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- include "holdfast.podAnnotations" . | nindent 8 }}
    spec:
      serviceAccountName: {{ .name }}
      terminationGracePeriodSeconds: {{ .graceSeconds }}
      enableServiceLinks: false
      {{- if .pool }}
      # The token's usual path is for the account of the run in the sandbox.
      automountServiceAccountToken: false
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- with $root.Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- toYaml $selector | nindent 14 }}
      {{- if .pool }}
      initContainers:
        {{- include "holdfast.saveImage" (list $root $values) | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ .component }}
          image: {{ include "holdfast.image" (list $root $values.image) | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - --log-level={{ $root.Values.logLevel }}
            {{- with $root.Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- if $root.Values.requirePodIsolation }}
            - --require-pod-isolation
            {{- end }}
            {{- concat .args $archive.args ($values.extraArgs | default list) | toYaml | nindent 12 }}
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- if .pool }}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: CONTAINER_NAME
              value: {{ .component }}
            {{- end }}
            {{- include "holdfast.temporalEnv" $root | nindent 12 }}
            {{- with include "holdfast.outboundEnv" . | trim }}
            {{- . | nindent 12 }}
            {{- end }}
            {{- with $values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- range $key := list "envFrom" "resources" }}
          {{- with get $values $key }}
          {{- dict $key . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          # Patient, as a busy node slows the answer and a restart interrupts runs.
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          {{- include "holdfast.containerSecurity" . | nindent 10 }}
          volumeMounts:
            {{- if .pool }}
            {{- include "holdfast.layoutMounts" . | nindent 12 }}
            {{- else }}
            - {name: tmp, mountPath: /tmp}
            {{- end }}
            {{- if $credentials }}
            - {name: temporal, mountPath: /var/run/holdfast/temporal, readOnly: true}
            {{- end }}
            {{- if $authorities }}
            - {name: holdfast-trust, mountPath: {{ include "holdfast.trustDir" . }}, readOnly: true}
            {{- end }}
            {{- range $archive.mounts }}
            - {{ toJson . }}
            {{- end }}
            {{- if .pool }}
            {{- include "holdfast.poolMounts" $values.volumeMounts | indent 12 }}
            {{- else if $values.volumeMounts }}
            {{- toYaml $values.volumeMounts | nindent 12 }}
            {{- end }}
      volumes:
        {{- if .pool }}
        {{- include "holdfast.layoutVolumes" . | nindent 8 }}
        {{- else }}
        - {name: tmp, emptyDir: {}}
        {{- end }}
        {{- with $credentials }}
        - name: temporal
          projected:
            sources:
              {{- . | nindent 14 }}
        {{- end }}
        {{- with $authorities }}
        - {{ . }}
        {{- end }}
        {{- range $archive.volumes }}
        - {{ toJson . }}
        {{- end }}
        {{- with $values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end -}}

{{- define "holdfast.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}
