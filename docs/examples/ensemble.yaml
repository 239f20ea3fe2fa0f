# What `scripts/demo ensemble` writes. Its four jobs differ in $SLUICE_CONTEXT, and know nothing of each other.
files:
  existing: overwrite
groups:
  ensemble:
    members: m{1..4}
streams:
  snapshots:
    group: ensemble
    path: "{context}.nc"
    every: 30 min
    fields: [height]
