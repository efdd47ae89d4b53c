image:
  # Build the image and push it to your registry first: docs/install.md.
  repository: release-guard
  # The chart's appVersion if empty.
  tag: ''
  # Pins the image, whatever the tag says: sha256: and 64 hex digits.
  digest: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# The policy file; docs/policy.md has its keys. A change rolls the Pods.
policy:
  mode: enforce

logLevel: info

# For every object of the chart, its Pods, and the objects that the guard makes. Where the chart
# needs a key for itself, such as `owner` on the guard's barrier and notes, its own value stays.
commonLabels: {}
commonAnnotations: {}

# What the API server sends to the guard. `release-guard doctor` reports what these leave out.
webhooks:
  # The resources to guard, by API group; every one if empty. The group with no name is `core`:
  #   core: [configmaps, secrets, persistentvolumeclaims]
  #   cert-manager.io: [certificates]
  resources: {}
  # A label selector for the namespaces to guard; every one if empty.
  namespaceSelector: {}
  # For both webhook configurations.
  annotations: {}

rbac:
  # Lets the guard list every kind, to see what a Namespace or CRD contains before a release deletes
  # it. Without this, it goes by Helm's records, and can list only Secrets, ConfigMaps and claims.
  listContents: true

# Keeps the guard's requests to the API server from queueing behind the deletes that wait for them.
flowSchema:
  enabled: true
  # An existing PriorityLevelConfiguration that your deployers do not use.
  priorityLevel: workload-high

# Limits on the stored decisions.
audit:
  retention: 30d
  maxPerNamespace: 2000
  maxRecords: 20000

# Posts decisions to a URL. See networkPolicy.extraEgress for the way out.
notify:
  # A Secret in the guard's namespace that holds the URL. Nothing is posted if this is empty.
  secretName: ''
  secretKey: url
  # cloudevents, or slack.
  format: cloudevents
  # What to post: any verdict, `override`, `loss`, `grace-ending` or `seal`.
  # If empty: refuse, would-refuse, override, grace-ending and seal.
  verdicts: []

# Publishes findings and decisions as reports of openreports.io.
openReports:
  enabled: false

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
    # The guard stays within this. It has room for about 10,000 releases; see docs/operations.md.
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
  # Who may call the hooks, as NetworkPolicy peers; anyone if empty. A wrong list blocks every guarded delete.
  # On GKE and AKS the calls come from konnectivity Pods, not from the API server: see docs/install.md.
  webhookFrom: []
  # NetworkPolicy peers too.
  metricsFrom: []
  apiServerTo: []
  apiServerPorts: [443, 6443, 8443]
  # More NetworkPolicy egress rules, such as one for the receiver of notifications:
  #   - ports: [{ port: 8088 }]
  #     to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: siem } } }]
  extraEgress: []
