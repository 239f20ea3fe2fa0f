streams:
  monthly:
    path: "sst_{start:%Y}.nc"
    every: 1 month
    split: 1 year
    operation: mean
    fields: [sst]
