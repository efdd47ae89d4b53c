# For OpenShift. These values have not been run there: see docs/install.md.

# OpenShift gives the Pod a user id from its namespace's range, and refuses one that asks for another.
podSecurityContext:
  runAsUser: null
  runAsGroup: null

networkPolicy:
  extraEgress:
    # A NetworkPolicy sees the port of the DNS Pods, which here is not that of their Service.
    - ports: [{ port: 5353, protocol: UDP }, { port: 5353, protocol: TCP }]
      to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: openshift-dns } } }]
