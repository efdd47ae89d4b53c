{{- range $file := list "files/crd.yaml" "files/seal-crd.yaml" }}
{{- $crd := $.Files.Get $file | fromYaml }}
apiVersion: {{ $crd.apiVersion }}
kind: {{ $crd.kind }}
metadata:
  {{- include "release-guard.clusterMetadata" (list $ $crd.metadata.name $crd.metadata) | nindent 2 }}
spec:
  {{- toYaml $crd.spec | nindent 2 }}
---
{{- end }}
# For auditors. Bind it in the guard's namespace; it reads the trail and nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- $kept := dict "annotations" (dict "helm.sh/resource-policy" "keep") }}
  {{- include "release-guard.clusterMetadata" (list . "release-guard-auditor" $kept) | nindent 2 }}
rules:
  - apiGroups: [release-guard.io]
    resources: [guarddecisions, guardseals]
    verbs: [get, list, watch]
  # The record of when the guard ran, and the key that verifies the trail.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [release-guard-runs, release-guard-seal]
    verbs: [get]
