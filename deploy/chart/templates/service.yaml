apiVersion: v1
kind: Service
metadata:
  {{- include "release-guard.metadata" (list . "release-guard") | nindent 2 }}
spec:
  {{- if .Values.service.externalName }}
  type: ExternalName
  externalName: {{ .Values.service.externalName | quote }}
  {{- else }}
  selector:
    {{- include "release-guard.selector" . | nindent 4 }}
  {{- end }}
  ports:
    - name: webhook
      port: {{ .Values.service.port }}
      targetPort: webhook
    - name: health
      port: 8080
      targetPort: health
