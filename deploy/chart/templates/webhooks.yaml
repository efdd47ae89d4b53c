{{- /* Helm renders this file first, so no other fails on a missing value before this says why. */}}
{{- range list "webhooks" "rbac" "flowSchema" "notify" "openReports" }}
{{- if not (hasKey $.Values .) }}
{{- fail (printf "the value %s is missing. --reuse-values leaves out the values that are new in this chart: upgrade with --reset-then-reuse-values" .) }}
{{- end }}
{{- end }}
{{- $hooks := include "release-guard.webhooks" . | fromYaml }}
{{- with $hooks.Error }}{{ fail (printf "the policy does not fit into files/webhooks.yaml: %s" .) }}{{ end }}
{{- $settings := .Values.webhooks }}
{{- /* Here every hook fails open. The guard makes the named ones fail closed once it is reached. */}}
{{- $closed := list }}
{{- range $hook := $hooks.validating }}
{{- if eq .failurePolicy "Fail" }}{{ $closed = append $closed .name }}{{ end }}
{{- $_ := set $hook "failurePolicy" "Ignore" }}
{{- end }}
{{- $annotations := dict "release-guard.io/namespace" .Release.Namespace "release-guard.io/fails-closed" (join "," $closed) }}
{{- if eq .Values.tls.mode "cert-manager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (print .Release.Namespace "/release-guard") }}
{{- end }}
{{- $annotations = merge $annotations ($settings.annotations | default dict) }}
{{- range $kind := list "mutating" "validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ title $kind }}WebhookConfiguration
metadata:
  {{- include "release-guard.clusterMetadata" (list $ "release-guard" (dict "annotations" $annotations)) | nindent 2 }}
webhooks:
  {{- range $hook := get $hooks $kind }}
  {{- /* The stamp is for release records, whichever kinds are guarded. */}}
  {{- if and $settings.resources (ne .path "/stamp") }}
  {{- $narrowed := include "release-guard.narrowedRules" (list .rules $settings.resources) | fromYaml }}
  {{- if and (not $narrowed.rules) (ne .path "/grace") }}{{ fail "webhooks.resources names no resource" }}{{ end }}
  {{- $_ := set $hook "rules" $narrowed.rules }}
  {{- end }}
  {{- /* Even an empty selector would make Helm its manager, and conflict with a platform that sets one. */}}
  {{- with $settings.namespaceSelector }}
  {{- $_ := set $hook "namespaceSelector" . }}
  {{- end }}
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
