{{- $crd := .Files.Get "files/crd.yaml" | fromYaml -}}
apiVersion: {{ $crd.apiVersion }}
kind: {{ $crd.kind }}
metadata:
  {{- include "release-guard.clusterMetadata" (list . $crd.metadata.name $crd.metadata) | nindent 2 }}
spec:
  {{- toYaml $crd.spec | nindent 2 }}
---
# For auditors. Bind it in the guard's namespace; it reads the trail and nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- $kept := dict "annotations" (dict "helm.sh/resource-policy" "keep") }}
  {{- include "release-guard.clusterMetadata" (list . "release-guard-auditor" $kept) | nindent 2 }}
rules:
  - apiGroups: [release-guard.io]
    resources: [guarddecisions]
    verbs: [get, list, watch]
  # The record of when the guard ran.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [release-guard-runs]
    verbs: [get]
