{{- define "release-guard.monitoringMetadata" -}}
{{ include "release-guard.metadata" . }}
{{- with (first .).Values.monitoring.labels }}
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "release-guard.monitoringMetadata" (list . "release-guard") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "release-guard.selector" . | nindent 6 }}
  endpoints:
    - port: health
      path: /metrics
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "release-guard.monitoringMetadata" (list . "release-guard") | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "release-guard.monitoringMetadata" (list . "release-guard-dashboard") | nindent 2 }}
    grafana_dashboard: '1'
data:
  release-guard.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
