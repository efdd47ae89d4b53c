apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "release-guard.metadata" (list . "release-guard-policy") | nindent 2 }}
data:
  policy.yaml: |
    {{- .Values.policy | default dict | toYaml | nindent 4 }}
  {{- with .Values.tls.clientCA }}
  client-ca.crt: {{ quote . }}
  {{- end }}
