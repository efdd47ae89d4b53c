{{- if .Values.flowSchema.enabled }}
# A delete keeps its seat in the API server while it waits for the guard. At the priority level of
# other service accounts, the requests that a verdict needs would queue up behind those deletes.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  {{- include "release-guard.clusterMetadata" (list . "release-guard") | nindent 2 }}
spec:
  priorityLevelConfiguration:
    name: {{ .Values.flowSchema.priorityLevel | quote }}
  # Before Kubernetes' own schema for service accounts, which has 9000.
  matchingPrecedence: 1000
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            namespace: {{ .Release.Namespace | quote }}
            name: release-guard
      # No verdict waits for the writes of Events, decisions and reports, so they are left out.
      resourceRules:
        - apiGroups: ['*']
          resources: ['*']
          verbs: [get, list, watch]
          clusterScope: true
          namespaces: ['*']
        - apiGroups: ['']
          resources: [secrets, configmaps]
          verbs: [patch]
          namespaces: [{{ .Release.Namespace | quote }}]
      # Discovery, which tells what a Namespace can contain.
      nonResourceRules:
        - nonResourceURLs: ['*']
          verbs: [get]
{{- end }}
