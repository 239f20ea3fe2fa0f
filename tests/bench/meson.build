sources = files(
  'backend.cpp',
  'comparison.cpp',
  'floors.cpp',
  'main.cpp',
  'mean_backends.cpp',
  'pnetcdf_backend.cpp',
  'probes.cpp',
  'sluice_backend.cpp',
  'workload.cpp',
)
libraries = [sluice_client, pnetcdf, netcdf, cli11, json]
flags = []
peers = []

parallelio = cpp.find_library('pioc', has_headers: 'pio.h', header_dependencies: [mpi, pnetcdf], required: false)
if parallelio.found()
  sources += files('parallelio_backend.cpp')
  libraries += parallelio
  flags += '-DWITH_PARALLELIO'
  peers += 'parallelio'
endif

adios2 = cpp.find_library('adios2_cxx_mpi', has_headers: 'adios2.h', header_dependencies: mpi, required: false)
if adios2.found()
  sources += files('adios2_backend.cpp')
  libraries += [adios2, cpp.find_library('adios2_cxx')]
  flags += ['-DWITH_ADIOS2', '-DADIOS2_USE_MPI']
  peers += 'adios2'
endif

bench = executable(
  'sluice-bench',
  sources,
  include_directories: root_include,
  cpp_args: flags + vectorise + '-DSLUICE_PEERS="@0@"'.format(' '.join(peers)),
  dependencies: libraries,
  override_options: 'unity_size=12',
  build_by_default: false,
)
bench = [bench, scale, executable('sluice-growth', 'growth.cpp', dependencies: [sluice_client, json], build_by_default: false)]
bench += executable('sluice-derived', 'derived.cpp', dependencies: [sluice_client, ieee_math, json], override_options: 'optimization=3', build_by_default: false)
if has_fortran
  bench += executable('sluice-bench-fortran', 'grid.f90', dependencies: sluice_fortran, override_options: 'unity=off', build_by_default: false)
endif
alias_target('bench', bench)
