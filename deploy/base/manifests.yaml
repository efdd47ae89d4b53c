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
    app.kubernetes.io/version: 0.1.0
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
spec:
  group: release-guard.io
  names:
    kind: GuardDecision
    plural: guarddecisions
    shortNames:
    - gd
    singular: guarddecision
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.verdict
      name: Verdict
      type: string
    - jsonPath: .spec.rule
      name: Rule
      type: string
    - jsonPath: .spec.object.kind
      name: Kind
      type: string
    - jsonPath: .spec.object.namespace
      name: In
      type: string
    - jsonPath: .spec.object.name
      name: Object
      type: string
    - jsonPath: .spec.owner
      name: Owner
      type: string
    - jsonPath: .spec.actor
      name: Actor
      type: string
    - jsonPath: .spec.user
      name: User
      type: string
    - jsonPath: .spec.count
      name: Count
      type: integer
    - jsonPath: .spec.lastSeen
      name: Last
      type: date
    - jsonPath: .spec.message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: One decision of release-guard, with its repeats on the same UTC
          day.
        properties:
          batches:
            description: Lets a replica retry a write without counting it twice.
            items:
              type: string
            type: array
          spec:
            properties:
              actor:
                nullable: true
                type: string
              code:
                type: integer
              contents:
                items:
                  type: string
                type: array
              count:
                type: integer
              firstSeen:
                format: date-time
                type: string
              groups:
                items:
                  type: string
                type: array
              groupsOmitted:
                type: integer
              holders:
                items:
                  type: string
                type: array
              id:
                type: string
              lastSeen:
                format: date-time
                type: string
              message:
                type: string
              mode:
                type: string
              object:
                properties:
                  group:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  uid:
                    type: string
                  version:
                    type: string
                required:
                - group
                - kind
                - namespace
                - name
                type: object
              operation:
                type: string
              owner:
                nullable: true
                type: string
              reason:
                type: string
              recent:
                items:
                  properties:
                    requestId:
                      type: string
                    time:
                      format: date-time
                      type: string
                  type: object
                type: array
              restored:
                items:
                  type: string
                type: array
              rule:
                type: string
              schema:
                type: integer
              user:
                type: string
              verdict:
                type: string
              volume:
                type: string
            required:
            - schema
            - id
            - operation
            - rule
            - verdict
            - object
            - holders
            - user
            - message
            - count
            - firstSeen
            - lastSeen
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
---
# Source: release-guard/templates/audit.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: guardseals.release-guard.io
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
spec:
  group: release-guard.io
  names:
    kind: GuardSeal
    plural: guardseals
    singular: guardseal
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: A page of the register of the decisions that release-guard has
          stored.
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
---
# Source: release-guard/templates/audit.yaml
# For auditors. Bind it in the guard's namespace; it reads the trail and nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: release-guard-auditor
  labels:
    app.kubernetes.io/name: release-guard
    app.kubernetes.io/version: 0.1.0
  annotations:
    helm.sh/resource-policy: keep
rules:
  - apiGroups: [release-guard.io]
    resources: [guarddecisions, guardseals]
    verbs: [get, list, watch]
  # The record of when the guard ran, and the key that verifies the trail.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [release-guard-runs, release-guard-seal]
    verbs: [get]
