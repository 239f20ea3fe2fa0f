# Every key, with its default. docs/configuration.md explains them.
server:
  contact: sluice.contact
  listen: local
  connect: port
  backs_per_node: auto
  crew_size: auto
  memory: 1 GiB
  timeout: 5 min
  poll: {control: 10 ms, idle: 1 ms}
  input: {cache: 64 MiB, sharing: exchange}
  services: {}
  spare: 0
client:
  buffer: 512 MiB
  transport: auto
files:
  format: cdf5
  existing: refuse
  sync: false
  hints: {}
collections: {}
log: {level: info}
streams: {}
