# The conda package: rattler-build build --recipe scripts/recipe.yaml --channel conda-forge
package:
  name: sluice
  version: 0.2.0

source:
  path: ..

build:
  number: 0
  script:
    - meson setup conda-build --prefix "$PREFIX" --libdir lib -Dnetcdf=enabled -Dfortran=enabled
    - ninja -C conda-build -j "$CPU_COUNT" install
    - rm -r "$PREFIX/lib/python"
    - $PYTHON -m pip install --no-deps --no-build-isolation .

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ compiler('fortran') }}
    - meson
    - ninja
    - pkg-config
  host:
    - mpich 5.*
    - libpnetcdf * mpi_mpich*
    - libnetcdf * mpi_mpich*
    - hdf5 * mpi_mpich*
    - zstd
    - libdeflate
    - libhwy
    - spdlog
    - fmt
    - cli11
    - yaml-cpp
    - pugixml
    - nlohmann_json
    - libboost-headers
    - python 3.11.*
    - pip
    - setuptools
  run:
    - python
    - mpi4py
    - numpy

tests:
  - files:
      source: [docs/examples/minimal.py]
    script:
      - UCX_NET_DEVICES=lo MPIEXEC_TIMEOUT=120 sluice run -n 2 --set files.format=netcdf4 -- python docs/examples/minimal.py
      - ncdump minimal.nc | grep 294

about:
  summary: An MPI I/O server that writes NetCDF while the model computes
