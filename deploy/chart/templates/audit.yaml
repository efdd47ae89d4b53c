{{ .Files.Get "files/crd.yaml" }}
---
# For auditors. Bind it in the guard's namespace; it reads the trail and nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: release-guard-auditor
  labels:
    {{- include "release-guard.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
rules:
  - apiGroups: [release-guard.io]
    resources: [guarddecisions]
    verbs: [get, list, watch]
  # The record of when the guard ran.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [release-guard-runs]
    verbs: [get]
