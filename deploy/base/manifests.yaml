# Rendered from deploy/chart by `npm run manifests`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: release-guard
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: release-guard/templates/audit.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: guarddecisions.release-guard.io
  labels:
    app.kubernetes.io/name: release-guard
  annotations:
    # The trail outlives an uninstall.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: release-guard.io
  scope: Namespaced
  names:
    kind: GuardDecision
    plural: guarddecisions
    singular: guarddecision
    shortNames: [gd]
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Verdict, type: string, jsonPath: .spec.verdict }
        - { name: Rule, type: string, jsonPath: .spec.rule }
        - { name: Kind, type: string, jsonPath: .spec.object.kind }
        - { name: In, type: string, jsonPath: .spec.object.namespace }
        - { name: Object, type: string, jsonPath: .spec.object.name }
        - { name: Owner, type: string, jsonPath: .spec.owner }
        - { name: Actor, type: string, jsonPath: .spec.actor }
        - { name: User, type: string, jsonPath: .spec.user }
        - { name: Count, type: integer, jsonPath: .spec.count }
        - { name: Last, type: date, jsonPath: .spec.lastSeen }
        - { name: Message, type: string, jsonPath: .spec.message, priority: 1 }
      schema:
        openAPIV3Schema:
          description: One decision of release-guard, with its repeats on the same UTC day.
          type: object
          required: [spec]
          properties:
            batches:
              description: Lets a replica retry a write without counting it twice.
              type: array
              items: { type: string }
            spec:
              type: object
              # A replica may be newer than this definition.
              x-kubernetes-preserve-unknown-fields: true
              required:
                [
                  schema,
                  id,
                  operation,
                  rule,
                  verdict,
                  object,
                  holders,
                  user,
                  message,
                  count,
                  firstSeen,
                  lastSeen,
                ]
              properties:
                schema: { type: integer }
                id: { type: string }
                operation: { type: string }
                rule: { type: string }
                verdict: { type: string }
                mode: { type: string }
                object:
                  type: object
                  required: [group, kind, namespace, name]
                  properties:
                    group: { type: string }
                    version: { type: string }
                    kind: { type: string }
                    namespace: { type: string }
                    name: { type: string }
                    uid: { type: string }
                owner: { type: string, nullable: true }
                actor: { type: string, nullable: true }
                holders: { type: array, items: { type: string } }
                user: { type: string }
                groups: { type: array, items: { type: string } }
                groupsOmitted: { type: integer }
                code: { type: integer }
                restored: { type: array, items: { type: string } }
                volume: { type: string }
                contents: { type: array, items: { type: string } }
                reason: { type: string }
                message: { type: string }
                count: { type: integer }
                firstSeen: { type: string, format: date-time }
                lastSeen: { type: string, format: date-time }
                recent:
                  type: array
                  items:
                    type: object
                    properties:
                      time: { type: string, format: date-time }
                      requestId: { type: string }
---
# Source: release-guard/templates/audit.yaml
# For auditors. Bind it in the guard's namespace; it reads the trail and nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: release-guard-auditor
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: "0.1.0"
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
