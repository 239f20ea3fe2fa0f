# The toolchain that scripts/setup installs into .toolchain/.
name: sluice
channels: [conda-forge, nodefaults]
dependencies:
  # Build
  - c-compiler=2.0
  - cxx-compiler=2.0
  - fortran-compiler=2.0
  - meson=1.12
  - ninja=1.13
  - pkg-config=0.29
  # Libraries
  - mpich=5.0.1
  - libpnetcdf=1.14.1=mpi_mpich*
  - libnetcdf=4.10.0=mpi_mpich*
  - zstd=1.5
  - libdeflate=1.25
  - libhwy=1.4
  - spdlog=1.17
  - cli11=2.7
  - yaml-cpp=0.8
  - nlohmann_json=3.12
  - pugixml=1.15
  - libboost-headers=1.91
  # Tests
  - catch2=3.16
  - python=3.11
  - numpy=2.4
  - mpi4py=4.1
  - netcdf4=1.7
  - hdf5plugin=5.1  # The zstd filter, for readers other than Sluice.
  - xarray=2026.9
  - cftime=1.6
  - pytest=9.1
  - pytest-xdist=3
  - jsonschema=4
  - pyyaml=6
  - prometheus_client=0.26
  - cmake=4
  - setuptools=84
  # Lint
  - clang-tools=22.1.0
  - clang-22=22.1.0  # For its headers, which clang-tidy reads.
  - ruff=0.16
  - mypy=2.3
  - shellcheck=0.11
  # The benchmark's peers and its plot
  - parallelio=2.6.9=mpi_mpich*
  - libadios2=2.12=mpi_mpich*
  - matplotlib-base=3.11
