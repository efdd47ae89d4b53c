{{- /* Renders nothing. It fails on values with which the server would refuse to start. */}}
{{- range $name := list "commonLabels" "commonAnnotations" }}
  {{- range $key, $_ := index $.Values $name }}
    {{- if or (eq $key "app.kubernetes.io/name") (hasPrefix "release-guard.io/" $key) }}
      {{- fail (printf "%s cannot set %s: that key is the guard's own" $name $key) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if gt (len (toJson .Values.commonAnnotations)) 16384 }}
  {{- fail "commonAnnotations may take 16 KiB in all, because every stored decision bears them" }}
{{- end }}
