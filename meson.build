project(
  'sluice',
  'c',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20',
    'c_std=c11',
    'buildtype=release',
    'optimization=2',
    'warning_level=3',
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

# At -O2, GCC otherwise leaves loops of unknown length as they are. A fused multiply-add would make a value's
# last bit depend on the loop that it fell into.
vectorise = cpp.get_supported_arguments('-fvect-cost-model=dynamic', '-ffp-contract=off')

root_include = include_directories('.')
threads = dependency('threads')
mpi = dependency('mpi', language: 'c', method: 'config-tool', include_type: 'system')

pnetcdf = dependency('pnetcdf', include_type: 'system')
cli11 = dependency('CLI11', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
# Only NetCDF-4 input, sluice-replay and the benchmark need it.
netcdf = dependency('netcdf', include_type: 'system', required: false)

subdir('protocol')
subdir('config')
subdir('client')
subdir('daemon')
subdir('docs/examples')
subdir('tests')
