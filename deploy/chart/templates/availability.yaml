apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "release-guard.metadata" (list . "release-guard") | nindent 2 }}
spec:
  maxUnavailable: 1
  # A broken guard must not hold up a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "release-guard.selector" . | nindent 6 }}
{{- if not .Values.priorityClassName }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "release-guard.clusterMetadata" (list . "release-guard") | nindent 2 }}
value: 1000000000
description: For release-guard alone. Deletes of Helm's objects fail while it is down.
{{- end }}
