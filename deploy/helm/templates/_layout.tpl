{{/*
A worker's pod has the folders that a run sees. They are parts of the worker's own volume,
through which it fills and empties them, and moves caches in and out without copying.
*/}}
{{- define "holdfast.layoutArgs" -}}
- --layout=container
- --work-dir=/var/lib/holdfast
- --service-account-dir=/var/run/holdfast/kubernetes
{{- end -}}

{{- define "holdfast.layoutMounts" -}}
- {name: holdfast-work, mountPath: /var/lib/holdfast}
- {name: holdfast-work, subPath: sandbox/share, mountPath: /share}
- {name: holdfast-work, subPath: sandbox/tmp, mountPath: /tmp}
- {name: holdfast-work, subPath: sandbox/home, mountPath: /home/pulumi}
- {name: holdfast-work, subPath: sandbox/home, mountPath: /home/runner}
- {name: holdfast-work, subPath: sandbox/account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}
- {name: holdfast-work, subPath: passwd, mountPath: /etc/passwd, readOnly: true}
- {name: holdfast-account, mountPath: /var/run/holdfast/kubernetes, readOnly: true}
{{- end -}}

{{/* Moves a path within either home to the given one. Takes that home and the path. */}}
{{- define "holdfast.inHome" -}}
{{- regexReplaceAll "^/home/(pulumi|runner)/" (clean (index . 1)) (print (index . 0) "/") -}}
{{- end -}}

{{/* A pool's own mounts. The two homes share their files but not their mounts, so one within either is made in both. */}}
{{- define "holdfast.poolMounts" -}}
{{- $byPath := dict -}}
{{- range $mount := . }}
{{- range $home := list "/home/pulumi" "/home/runner" }}
{{- $path := include "holdfast.inHome" (list $home $mount.mountPath) }}
{{- $_ := set $byPath $path (set (deepCopy $mount) "mountPath" $path) }}
{{- end }}
{{- end }}
{{- range $byPath }}
- {{ toJson . }}
{{- end }}
{{- end -}}

{{- define "holdfast.layoutVolumes" -}}
- {name: holdfast-work, emptyDir: {}}
- name: holdfast-account
  projected:
    sources:
      - serviceAccountToken: {path: token}
      - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
{{- end -}}

{{/* The init container that saves the image's home, which the mounts hide. Takes the root and a pool's values. */}}
{{- define "holdfast.saveImage" -}}
{{- $values := index . 1 -}}
- name: save-image
  image: {{ include "holdfast.image" (list (index . 0) $values.image) | quote }}
  imagePullPolicy: {{ $values.image.pullPolicy }}
  args:
    - save-image
    - /var/lib/holdfast
    {{- range $values.volumeMounts }}
    - {{ include "holdfast.inHome" (list "/home/pulumi" .mountPath) | quote }}
    {{- end }}
  {{- with $values.resources }}
  {{- dict "resources" . | toYaml | nindent 2 }}
  {{- end }}
  terminationMessagePolicy: FallbackToLogsOnError
  {{- include "holdfast.containerSecurity" . | nindent 2 }}
  volumeMounts:
    - {name: holdfast-work, mountPath: /var/lib/holdfast}
{{- end -}}
