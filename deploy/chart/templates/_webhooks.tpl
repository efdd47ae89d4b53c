{{/* files/webhooks.yaml with the same placeholders filled in as `release-guard dev` does. */}}
{{- define "release-guard.webhooks" -}}
{{- $policy := .Values.policy | default dict }}
{{- $controlPlane := .Files.Get "files/control-plane.json" | fromJson }}
{{- .Files.Get "files/webhooks.yaml"
  | replace "${namespace}" .Release.Namespace
  | replace "${release}" .Release.Name
  | replace "${mode}" (dig "mode" "enforce" $policy)
  | replace "${modes}" (dig "namespaceModes" dict $policy | toJson)
  | replace "${controlPlaneUsers}" (toJson $controlPlane.users)
  | replace "${exemptUsers}" (dig "exempt" "users" list $policy | toJson)
  | replace "${exemptGroups}" (concat $controlPlane.groups (dig "exempt" "groups" list $policy) | toJson)
  | replace "${exemptNamespaces}" (dig "exempt" "namespaces" list $policy | toJson) }}
{{- end }}

{{/*
A hook's rules, cut down to webhooks.resources. Takes a list of the rules and that value.

With `apps: [deployments]`, a rule for every resource becomes one for `deployments`, and a rule for
the status of every resource in `apps` becomes one for `deployments/status`.
*/}}
{{- define "release-guard.narrowedRules" -}}
{{- $narrowed := list }}
{{- range $rule := index . 0 }}
  {{- range $key, $named := index $ 1 }}
    {{- $group := eq $key "core" | ternary "" $key }}
    {{- $resources := list }}
    {{- range $pattern := $rule.resources }}
      {{- if hasPrefix "*" $pattern }}
        {{- range $named }}
          {{- $resources = append $resources (replace "*" . $pattern) }}
        {{- end }}
      {{- else if or (has "*" $named) (has (splitList "/" $pattern | first) $named) }}
        {{- $resources = append $resources $pattern }}
      {{- end }}
    {{- end }}
    {{- if and $resources (or (has "*" $rule.apiGroups) (has $group $rule.apiGroups)) }}
      {{- $narrowed = append $narrowed (merge (dict "apiGroups" (list $group) "resources" $resources) $rule) }}
    {{- end }}
  {{- end }}
{{- end -}}
rules: {{ toJson $narrowed }}
{{- end }}
