# For GKE Autopilot. These values have not been run there: see docs/install.md.
#
# Autopilot rejects a webhook with a wildcard for its groups or resources, so each is named here.
# It also rejects one for Nodes, PersistentVolumes or CertificateSigningRequests, which therefore
# stay unguarded. Add your custom resources in a values file of your own: Helm merges the groups.
webhooks:
  resources:
    core:
      - configmaps
      - endpoints
      - limitranges
      - namespaces
      - persistentvolumeclaims
      - pods
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      - secrets
      - serviceaccounts
      - services
    apiextensions.k8s.io: [customresourcedefinitions]
    apiregistration.k8s.io: [apiservices]
    apps: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    autoscaling: [horizontalpodautoscalers]
    batch: [cronjobs, jobs]
    discovery.k8s.io: [endpointslices]
    flowcontrol.apiserver.k8s.io: [flowschemas, prioritylevelconfigurations]
    networking.k8s.io: [ingressclasses, ingresses, networkpolicies]
    node.k8s.io: [runtimeclasses]
    policy: [poddisruptionbudgets]
    rbac.authorization.k8s.io: [clusterrolebindings, clusterroles, rolebindings, roles]
    resource.k8s.io: [deviceclasses, resourceclaims, resourceclaimtemplates]
    scheduling.k8s.io: [priorityclasses]
    storage.k8s.io: [csidrivers, storageclasses, volumeattributesclasses]

# Where Autopilot lets no Pod use more than it requests, the request is also the limit.
resources:
  requests:
    cpu: 500m
    memory: 512Mi
