{{- /* The guard fills these in. They are in the chart so that an uninstall removes them. */}}
{{- range $object := list "Secret/barrier" "ConfigMap/barrier" "ConfigMap/surrenders" }}
---
apiVersion: v1
kind: {{ dir $object }}
metadata:
  {{- include "release-guard.metadata" (list $ (print "release-guard-" (base $object))) | nindent 2 }}
    owner: release-guard
  {{- if eq (base $object) "surrenders" }}
  {{- include "release-guard.skippedByArgoCd" $ | nindent 2 }}
  {{- end }}
{{- end }}
{{- if eq .Values.tls.mode "self" }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "release-guard.metadata" (list . "release-guard-tls") | nindent 2 }}
  {{- include "release-guard.skippedByArgoCd" . | nindent 2 }}
{{- end }}
