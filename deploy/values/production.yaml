# Stricter than the default: even an uninstall leaves claims, so `uninstall --wait` times out.
policy:
  mode: enforce
  protect:
    # To let throwaway namespaces go, put an entry like this one first:
    # - { namespaces: ['preview-*'], action: allow }
    - kinds: [PersistentVolumeClaim, PersistentVolume, Namespace, CustomResourceDefinition]
      action: keep
