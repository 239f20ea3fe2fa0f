# A coupled climate run: daily and monthly statistics, packed winds, a station, and ocean means.
streams:
  daily:
    context: atmosphere
    path: "out/{context}_daily_{start:%Y-%m}.nc"
    every: 1 day
    split: 1 month
    operation: mean
    epoch: 1850-01-01
    fields:
      - T
      - {field: T, as: Tmax, operation: max, type: float, attributes: {long_name: daily maximum}}
      - {field: U, type: short, pack: {scale: 0.01, offset: 0}}
  station:
    context: atmosphere
    path: out/station.nc
    every: 6 steps
    start: 1850-02-01
    end: 2 years
    select: {lat: 120, lon: 3, lev: "0:10:2"}
    fields: [T, U]
  monthly:
    context: ocean
    path: "out/{field}_{start:%Y}.nc"
    every: 1 month
    split: 10 years
    operation: mean
    sync: true
    attributes:
      experiment: historical
    fields: [thetao, so]
