image:
  # Build the image and push it to your registry first: docs/install.md.
  repository: release-guard
  # The chart's appVersion if empty.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# The policy file; docs/policy.md has its keys. A change rolls the Pods.
policy:
  mode: enforce

logLevel: info

rbac:
  # Lets the guard list every kind, to see what a Namespace or CRD contains before a release deletes
  # it. Without this, it goes by Helm's records, and by the Secrets and ConfigMaps that it can list.
  listContents: true

# Limits on the stored decisions.
audit:
  retention: 30d
  maxPerNamespace: 2000
  maxRecords: 20000

# The first two need the Prometheus Operator's CRDs; the dashboard is a ConfigMap for Grafana's sidecar.
monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false
  labels: {}

tls:
  # self: the guard makes and rotates its own CA. cert-manager: a Certificate. files: a Secret that you manage.
  mode: self
  # For self and cert-manager.
  caLifetime: 1095d
  certLifetime: 90d
  # For cert-manager: an issuer that fills in ca.crt. If empty, the chart makes a CA issuer.
  issuerRef: {}
  # For files: a Secret with tls.crt and tls.key, and its CA in PEM.
  secretName: ''
  caBundle: ''
  # With a CA in PEM, only a client certificate that it signed is let in; with names, only those common names.
  clientCA: ''
  clientNames: []

resources:
  requests:
    cpu: 100m
    memory: 192Mi
  # No CPU limit: a throttled webhook slows the API server down.
  limits:
    memory: 512Mi

# An existing PriorityClass. If empty, the chart makes one just below the system's.
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

service:
  port: 443
  # A DNS name at which the guard runs outside the cluster's Pod network.
  externalName: ''

networkPolicy:
  enabled: true
  # NetworkPolicy peers. Empty means anywhere, because the API server's addresses differ from cluster to cluster.
  webhookFrom: []
  metricsFrom: []
  apiServerTo: []
  apiServerPorts: [443, 6443, 8443]
