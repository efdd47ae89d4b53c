# A cluster whose tenants can write Helm records in their own namespaces.
replicas: 3
policy:
  mode: enforce
  # Only releases stored here hold objects in other namespaces. Add your platform's namespaces.
  trustedNamespaces: [kube-system, flux-system]
  # One release cannot take what another still holds without a recorded override.
  transfers: deny
audit:
  maxPerNamespace: 500
resources:
  requests:
    memory: 256Mi
  limits:
    memory: 1Gi
