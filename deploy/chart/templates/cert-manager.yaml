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
  duration: {{ include "release-guard.goDuration" .Values.tls.certLifetime }}
  dnsNames:
    - release-guard.{{ .Release.Namespace }}.svc
    - release-guard.{{ .Release.Namespace }}.svc.cluster.local
  issuerRef: {{ .Values.tls.issuerRef | default (dict "name" "release-guard") | toJson }}
{{- end }}
