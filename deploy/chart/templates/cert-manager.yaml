{{- /* cert-manager makes the Secrets. It refuses a template with annotations of its own domain. */}}
{{- define "release-guard.secretTemplate" -}}
{{- $annotations := dict }}
{{- range $key, $value := .Values.commonAnnotations }}
{{- if not (hasPrefix "cert-manager.io/" $key) }}{{ $_ := set $annotations $key $value }}{{ end }}
{{- end -}}
{{ dict "labels" (.Values.commonLabels | default dict) "annotations" $annotations | toJson }}
{{- end }}
{{- if eq .Values.tls.mode "cert-manager" }}
{{- if not .Values.tls.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "release-guard.metadata" (list . "release-guard-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "release-guard.metadata" (list . "release-guard-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: release-guard CA
  secretName: release-guard-ca
  {{- if or .Values.commonLabels .Values.commonAnnotations }}
  secretTemplate: {{ include "release-guard.secretTemplate" . }}
  {{- end }}
  duration: {{ include "release-guard.goDuration" .Values.tls.caLifetime }}
  # With the same key, a renewed CA still verifies the certificate that is being served.
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: release-guard-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "release-guard.metadata" (list . "release-guard") | nindent 2 }}
spec:
  ca:
    secretName: release-guard-ca
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "release-guard.metadata" (list . "release-guard") | nindent 2 }}
spec:
  secretName: {{ include "release-guard.mountedSecret" . }}
  {{- if or .Values.commonLabels .Values.commonAnnotations }}
  secretTemplate: {{ include "release-guard.secretTemplate" . }}
  {{- end }}
  duration: {{ include "release-guard.goDuration" .Values.tls.certLifetime }}
  dnsNames:
    - release-guard.{{ .Release.Namespace }}.svc
    - release-guard.{{ .Release.Namespace }}.svc.cluster.local
  issuerRef: {{ .Values.tls.issuerRef | default (dict "name" "release-guard") | toJson }}
{{- end }}
