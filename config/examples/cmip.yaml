# CMIP-style output for an atmosphere with the fields T, U, V, PS, hyam and hybm, on a grid with lat and lon.
# `sluice check cmip.yaml --start 1850-01-01 --calendar noleap --end 1870-01-01` lists its files.
derived:
  P: {expr: "hyam * 100000 + hybm * PS", attributes: {standard_name: air_pressure, long_name: pressure, units: Pa}}
  wind: {expr: "sqrt(U^2 + V^2)", attributes: {standard_name: wind_speed, long_name: wind speed, units: m s-1}}
  windmax: {field: wind, every: 1 day, operation: max}

grids:
  one_degree: {lat: 180, lon: 360}

streams:
  Amon: &table
    path: "{field}_{stream}_{context}_gr_{start:%Y%m}-{last:%Y%m}.nc"
    every: 1 month
    split: 10 years
    operation: mean
    grid: one_degree
    epoch: 1850-01-01
    time_units: days
    attributes:
      title: "{field} of {context}, from {start:%Y} to {last:%Y}"
      history: written by Sluice
      table_id: "{stream}"
      variable_id: "{field}"
    fields:
      - {field: PS, as: ps}
      - field: T
        as: ta
        levels: {along: lev, coordinate: P, values: [85000, 50000, 25000], as: plev, scale: log}
        attributes: {units_metadata: "temperature: on_scale"}
      - {field: windmax, as: sfcWindmax}
      - {field: wind, as: sfcWind, enabled: false}

  E1hrClimMon:
    <<: *table
    cycle: 1 h
    fields:
      # Some checkers take no "area: mean" beside a climatology's methods.
      - {field: PS, as: ps, attributes: {cell_methods: "time: mean within days time: mean over days"}}
