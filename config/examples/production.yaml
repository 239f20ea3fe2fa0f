# A long run on Lustre: history files grow across restarts, and restart files outlive a power cut.
server:
  memory: 4 GiB
  timeout: 15 min
client:
  buffer: 1 GiB
files:
  hints:
    striping_factor: 16
    striping_unit: 4194304
collections:
  history:
    existing: append
  restart:
    existing: overwrite
    sync: yes
