# One daemon of 16 ranks for many jobs on other hosts. Forcing is read apart, so that no write delays it.
server:
  listen: ib0
  services:
    history: {ranks: 12, crew_size: 2}
    input: {ranks: 4}
