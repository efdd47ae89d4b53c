{{- $monitored := dict "labels" (.Values.monitoring.labels | default dict) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "release-guard.metadata" (list . "release-guard" $monitored) | nindent 2 }}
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
  {{- include "release-guard.metadata" (list . "release-guard" $monitored) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $labels := merge (dict "grafana_dashboard" "1") $monitored.labels }}
  {{- include "release-guard.metadata" (list . "release-guard-dashboard" (dict "labels" $labels)) | nindent 2 }}
data:
  release-guard.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
