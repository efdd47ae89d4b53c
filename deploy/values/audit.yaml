# A first roll-out: record what the guard would do. It refuses and restores nothing, and every hook fails open.
policy:
  mode: audit
