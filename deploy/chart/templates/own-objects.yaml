{{- /* The guard fills these in. They are in the chart so that an uninstall removes them. */}}
{{- $watched := dict "labels" (dict "owner" "release-guard") }}
{{- /*
A sync with Replace=true would empty an object that the guard has filled in, and no object can opt
out of that. So Argo CD is told never to apply it, and the guard creates it when it needs it.
*/}}
{{- $skippedByArgoCd := dict "annotations" (dict "argocd.argoproj.io/hook" "Skip") }}
{{- range $kind := list "Secret" "ConfigMap" }}
---
apiVersion: v1
kind: {{ $kind }}
metadata:
  {{- include "release-guard.metadata" (list $ "release-guard-barrier" $watched) | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "release-guard.metadata" (list . "release-guard-surrenders" (merge (dict) $watched $skippedByArgoCd)) | nindent 2 }}
{{- if eq .Values.tls.mode "self" }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "release-guard.metadata" (list . "release-guard-tls" $skippedByArgoCd) | nindent 2 }}
{{- end }}
