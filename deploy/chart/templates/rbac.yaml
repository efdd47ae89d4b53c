{{- $keepsCertificates := eq .Values.tls.mode "self" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "release-guard.metadata" (list . "release-guard") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "release-guard.clusterMetadata" (list . "release-guard") | nindent 2 }}
rules:
  # Helm keeps its records here, and RBAC cannot select by label or type.
  - apiGroups: ['']
    resources: [secrets, configmaps]
    verbs: [get, list, watch]
  # A grace sets a deleted claim's volume to Retain, and gives it its own policy back later.
  - apiGroups: ['']
    resources: [persistentvolumes]
    verbs: [get, list, watch, patch]
  - apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [get, list]
  {{- if .Values.rbac.listContents }}
  # The guard asks for metadata alone, but RBAC has no narrower verb for that.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [list]
  {{- end }}
  # Argo CD and Flux keep their inventories in the status of these.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
  {{- if .Values.openReports.enabled }}
  - apiGroups: [openreports.io]
    resources: [reports, clusterreports]
    verbs: [get, list, create, update, patch, delete]
  {{- end }}
  # The guard adds its live hooks to these, and its own CA if it has one.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [release-guard]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "release-guard.metadata" (list . "release-guard") | nindent 2 }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [release-guard-barrier, release-guard-seal{{ if $keepsCertificates }}, release-guard-tls{{ end }}]
    verbs: [create, patch]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [release-guard-barrier, release-guard-runs, release-guard-seal, release-guard-surrenders]
    verbs: [create, patch]
  # Further pages of notes. Some clusters let only those who may delete an object give it an owner.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames:
      {{- range $page := untilStep 1 100 1 }}
      - release-guard-surrenders-{{ $page }}
      {{- end }}
    verbs: [create, patch, delete]
  # The live hooks wait until no Pod of another revision runs.
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
  - apiGroups: [release-guard.io]
    resources: [guarddecisions, guardseals]
    verbs: [get, list, create, update, delete]
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  {{- include "release-guard.clusterMetadata" (list $ "release-guard") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: release-guard
subjects:
  - kind: ServiceAccount
    name: release-guard
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
