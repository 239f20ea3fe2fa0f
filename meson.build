project(
  'sluice',
  'c',
  'cpp',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20',
    'c_std=c11',
    'buildtype=release',
    'optimization=2',
    'warning_level=3',
    'libdir=lib',
    'pkgconfig.relocatable=true',
    # Files compiled together share the work on the messages' templates, which more than halves the build.
    'unity=on',
    'unity_size=10',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  cpp.get_supported_arguments('-Wnon-virtual-dtor', '-Woverloaded-virtual', '-Wno-missing-field-initializers'),
  # GCC raises it falsely whenever a nested std::variant is moved.
  cpp.get_supported_arguments('-Wno-maybe-uninitialized'),
  '-DSLUICE_VERSION="@0@"'.format(meson.project_version()),
  '-DMPICH_SKIP_MPICXX',
  '-DOMPI_SKIP_MPICXX',
  language: 'cpp',
)

if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  # It drops a variable's first value if a call's result is assigned later, even where that call throws.
  add_project_arguments('-fno-tree-dse', language: 'cpp')
endif

# At -O2, GCC otherwise leaves loops of unknown length as they are. A fused multiply-add would make a value's
# last bit depend on the loop that it fell into.
vectorise = cpp.get_supported_arguments('-fvect-cost-model=dynamic', '-ffp-contract=off')

# Fast math drops tests for NaN and reorders sums. Linked in, it also makes the whole process flush subnormal
# numbers to zero. This is a dependency because Meson puts a project's arguments before the user's CXXFLAGS and
# LDFLAGS, and a dependency's after them.
if cpp.get_id() == 'intel-llvm'
  no_fast_math = ['-fp-model=precise', '-no-ftz', '-fno-fast-math', '-Wno-unused-command-line-argument']
else
  no_fast_math = cpp.get_supported_arguments('-fno-fast-math', '-fno-unsafe-math-optimizations')
endif
no_fast_math += cpp.get_supported_arguments('-Wno-overriding-option', '-Wno-overriding-t-option')
# A square root that need not set errno can be vectorised.
no_fast_math += cpp.get_supported_arguments('-fno-math-errno')
# Only a later -O makes the linker forget -Ofast.
ieee_math = declare_dependency(compile_args: no_fast_math, link_args: no_fast_math + '-O2')

root_include = include_directories('.')
threads = dependency('threads')
# Boost.PFR lists the fields of a message. It is only headers, and has no pkg-config file.
cpp.has_header('boost/pfr/core.hpp', required: true)
highway = dependency('libhwy', include_type: 'system')
mpi = dependency('mpi', language: 'c', method: 'config-tool', include_type: 'system')

pnetcdf = dependency('pnetcdf', include_type: 'system', required: false)
if not pnetcdf.found()
  # The pkg-config file of PnetCDF 1.15 requires one that is not always installed with it.
  pnetcdf_config = find_program('pnetcdf-config')
  pnetcdf = declare_dependency(
    compile_args: '-isystem' + run_command(pnetcdf_config, '--includedir', check: true).stdout().strip(),
    dependencies: cpp.find_library('pnetcdf', dirs: run_command(pnetcdf_config, '--libdir', check: true).stdout().strip()),
  )
endif
cli11 = dependency('CLI11', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
# Only NetCDF-4, sluice-replay and the benchmark need it. Writing NetCDF-4 takes a parallel build, which
# Debian has under other names.
netcdf = dependency('netcdf', 'netcdf-mpi', include_type: 'system', required: get_option('netcdf'))
hdf5 = dependency('', required: false)
if netcdf.found()
  if netcdf.name() == 'netcdf' and cpp.get_define('NC_HAS_PARALLEL4', prefix: '#include <netcdf_meta.h>', dependencies: netcdf) == '1'
    # Where the two share a prefix, HDF5 often has no pkg-config file.
    beside_netcdf = netcdf.get_variable('libdir', default_value: '/')
    hdf5 = cpp.find_library('hdf5', dirs: beside_netcdf, has_headers: 'hdf5.h', header_dependencies: [mpi, netcdf], required: false)
    if not hdf5.found()
      hdf5 = dependency('hdf5', method: 'pkg-config', include_type: 'system', required: false)
    endif
  elif dependency('netcdf-mpi', required: false).found()
    parallel = dependency('netcdf-mpi', include_type: 'system')
    # Its pkg-config file leaves out the folder of its headers.
    netcdf = declare_dependency(dependencies: parallel, compile_args: '-isystem' + parallel.get_variable('prefix') / 'include')
    hdf5 = dependency('hdf5-mpi', include_type: 'system', required: false)
  endif
endif
zstd = dependency('libzstd', include_type: 'system', required: false)
libdeflate = dependency('libdeflate', include_type: 'system', required: false)
writes_netcdf4 = hdf5.found() and zstd.found() and libdeflate.found()

has_fortran = add_languages('fortran', native: false, required: get_option('fortran'))
if has_fortran
  fortran_mpi = dependency('mpi', language: 'fortran', method: 'config-tool', required: get_option('fortran'))
  has_fortran = fortran_mpi.found()
  # Tests compare reals that must be exactly equal.
  add_project_arguments(meson.get_compiler('fortran').get_supported_arguments('-Wno-compare-reals', '-Wno-maybe-uninitialized'), language: 'fortran')
endif
beside_programs = '$ORIGIN/..' / get_option('libdir')

subdir('protocol')
subdir('config')
subdir('client')
subdir('daemon')
subdir('docs/examples')
subdir('tests')

summary(
  {'Reading NetCDF-4, sluice-replay': netcdf.found(), 'Writing NetCDF-4': writes_netcdf4, 'Fortran module': has_fortran},
  section: 'Optional parts',
  bool_yn: true,
)
