# The last step of a roll-out: enforce, and also keep a deployer from destroying its own state.
policy:
  mode: enforce
  protect:
    # To let throwaway namespaces go, put an entry like this one first:
    # - { namespaces: ['preview-*'], action: allow }
    - kinds: [PersistentVolumeClaim, PersistentVolume, Namespace, CustomResourceDefinition]
      action: keep
