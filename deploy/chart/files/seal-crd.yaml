apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: guardseals.release-guard.io
  labels:
    app.kubernetes.io/name: release-guard
  annotations:
    # It vouches for the trail, which outlives an uninstall.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: release-guard.io
  scope: Namespaced
  names:
    kind: GuardSeal
    plural: guardseals
    singular: guardseal
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A page of the register of the decisions that release-guard has stored.
          type: object
          properties:
            spec:
              type: object
              # It is signed, so the API server must keep it as it is.
              x-kubernetes-preserve-unknown-fields: true
