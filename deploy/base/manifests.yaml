# Rendered from deploy/chart by `npm run manifests`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: release-guard
  labels:
    pod-security.kubernetes.io/enforce: restricted
