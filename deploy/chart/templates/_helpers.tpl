{{/* Names are fixed: a cluster has one guard, and its webhooks know its objects by this label. */}}
{{- define "release-guard.selector" -}}
app.kubernetes.io/name: release-guard
{{- end }}

{{- define "release-guard.labels" -}}
{{ include "release-guard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes a list of the root context and a name. */}}
{{- define "release-guard.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "release-guard.labels" (first .) | nindent 2 }}
{{- end }}

{{/*
A sync with Replace=true would empty an object that the guard has filled in, and no object can opt
out of that. So Argo CD is told never to apply it, and the guard creates it when it needs it.
*/}}
{{- define "release-guard.skippedByArgoCd" -}}
annotations:
  argocd.argoproj.io/hook: Skip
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

{{/* files/webhooks.yaml with the same placeholders filled in as `release-guard dev` does. */}}
{{- define "release-guard.webhooks" -}}
{{- $policy := .Values.policy | default dict }}
{{- $controlPlane := .Files.Get "files/control-plane.json" | fromJson }}
{{- .Files.Get "files/webhooks.yaml"
  | replace "${namespace}" .Release.Namespace
  | replace "${release}" .Release.Name
  | replace "${mode}" (dig "mode" "enforce" $policy)
  | replace "${modes}" (dig "namespaceModes" dict $policy | toJson)
  | replace "${controlPlaneUsers}" (toJson $controlPlane.users)
  | replace "${exemptUsers}" (dig "exempt" "users" list $policy | toJson)
  | replace "${exemptGroups}" (concat $controlPlane.groups (dig "exempt" "groups" list $policy) | toJson)
  | replace "${exemptNamespaces}" (dig "exempt" "namespaces" list $policy | toJson) }}
{{- end }}
