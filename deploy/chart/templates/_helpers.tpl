{{/* Names are fixed: a cluster has one guard, and its webhooks know its objects by this label. */}}
{{- define "release-guard.selector" -}}
app.kubernetes.io/name: release-guard
{{- end }}

{{/*
The labels and annotations of an object or a Pod. Takes the root context, and what is special to
this one as a dict with `labels` and `annotations`. Those win over the common ones, because the
guard finds its objects by them.
*/}}
{{- define "release-guard.labelsAndAnnotations" -}}
{{- $root := index . 0 }}
{{- $special := index . 1 }}
{{- $labels := include "release-guard.selector" $root | fromYaml }}
{{- $_ := set $labels "app.kubernetes.io/version" $root.Chart.AppVersion }}
{{- $labels = mergeOverwrite (dict) ($root.Values.commonLabels | default dict) $labels ($special.labels | default dict) }}
{{- $annotations := mergeOverwrite (dict) ($root.Values.commonAnnotations | default dict) ($special.annotations | default dict) -}}
labels:
  {{- toYaml $labels | nindent 2 }}
{{- with $annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes a list of the root context, a name and, optionally, the dict described above. */}}
{{- define "release-guard.clusterMetadata" -}}
name: {{ index . 1 }}
{{ include "release-guard.labelsAndAnnotations" (list (first .) (slice . 2 | first | default dict)) }}
{{- end }}

{{/* The same, for an object in the guard's namespace. */}}
{{- define "release-guard.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "release-guard.clusterMetadata" . }}
{{- end }}

{{/* A digest decides what is pulled. A tag beside it only informs the reader. */}}
{{- define "release-guard.image" -}}
{{- with .Values.image }}
{{- if .digest }}
{{- .repository }}{{ with .tag }}:{{ . }}{{ end }}@{{ .digest }}
{{- else }}
{{- .repository }}:{{ .tag | default $.Chart.AppVersion }}
{{- end }}
{{- end }}
{{- end }}

{{/* The Secret that the Pods mount; empty when the guard keeps its own certificates. */}}
{{- define "release-guard.mountedSecret" -}}
{{- if eq .Values.tls.mode "files" }}
{{- required "tls.mode=files needs tls.secretName" .Values.tls.secretName }}
{{- else if eq .Values.tls.mode "cert-manager" -}}
release-guard-certificate
{{- end }}
{{- end }}

{{/* Go durations, which cert-manager takes, have no days. */}}
{{- define "release-guard.goDuration" -}}
{{- if hasSuffix "d" . }}{{ mul (trimSuffix "d" .) 24 }}h{{ else }}{{ . }}{{ end }}
{{- end }}
