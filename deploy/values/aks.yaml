# For Azure Kubernetes Service. These values have not been run there: see docs/install.md.
webhooks:
  annotations:
    # Without this, AKS adds a namespaceSelector that leaves out kube-system. The hooks fail open
    # in that namespace anyway, so a guard that is down cannot block a delete in it.
    admissions.enforcer/disabled: 'true'
