# What the demo writes. Change it, and run scripts/demo again: the model needs no recompiling.
files:
  existing: overwrite
streams:
  snapshots:
    path: "{context}.nc"
    every: 15 min
    fields: [height, u, v]
  hourly:
    path: "{context}_hourly_mean.nc"
    every: 1 h
    operation: mean
    fields: [height]
  gauge:
    path: "{context}_gauge.nc"
    every: 1 min
    select: {y: 200, x: 300}
    fields: [height]
