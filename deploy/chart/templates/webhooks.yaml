{{- $hooks := include "release-guard.webhooks" . | fromYaml }}
{{- with $hooks.Error }}{{ fail (printf "the policy does not fit into files/webhooks.yaml: %s" .) }}{{ end }}
{{- range $kind := list "mutating" "validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ title $kind }}WebhookConfiguration
metadata:
  name: release-guard
  labels:
    {{- include "release-guard.labels" $ | nindent 4 }}
  annotations:
    release-guard.io/namespace: {{ $.Release.Namespace | quote }}
    {{- if eq $.Values.tls.mode "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/release-guard
    {{- end }}
webhooks:
  {{- range get $hooks $kind }}
  - clientConfig:
      service:
        name: release-guard
        namespace: {{ $.Release.Namespace | quote }}
        port: {{ $.Values.service.port }}
        path: {{ .path }}
      {{- if eq $.Values.tls.mode "files" }}
      caBundle: {{ required "tls.mode=files needs tls.caBundle" $.Values.tls.caBundle | b64enc }}
      {{- end }}
    {{- omit . "path" | toYaml | nindent 4 }}
  {{- end }}
{{- end }}
