# The toolchain of scripts/test-open-mpi: the newest PnetCDF, which conda-forge builds only for Open MPI.
name: sluice-open-mpi
channels: [conda-forge, nodefaults]
dependencies:
  - c-compiler=2.0
  - cxx-compiler=2.0
  - meson=1.12
  - ninja=1.13
  - pkg-config=0.29
  - openmpi=5.0
  - libpnetcdf=1.15.0=mpi_openmpi*
  - libnetcdf=4.10.1=mpi_openmpi*
  - zstd=1.5
  - libdeflate=1.25
  - libhwy=1.4
  - spdlog=1.17
  - cli11=2.7
  - yaml-cpp=0.8
  - pugixml
  - nlohmann_json=3.12
  - libboost-headers=1.91
  - python=3.11
  - numpy=2.4
  - mpi4py=4.1
  - netcdf4=1.7
  - cftime=1.6
  - pytest=9.1
  - pytest-xdist=3
