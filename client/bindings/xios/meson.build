xios_calls = static_library(
  'xios-calls',
  'api/binding.cpp',
  'api/element_calls.cpp',
  'api/field_calls.cpp',
  'api/launch_calls.cpp',
  'api/time_calls.cpp',
  'files/field_variable.cpp',
  'files/file_definition.cpp',
  'files/file_names.cpp',
  'files/grid_variables.cpp',
  'files/input_file.cpp',
  'files/mesh_variables.cpp',
  'files/output_file.cpp',
  'files/read_field.cpp',
  'files/time_variables.cpp',
  'grids/component.cpp',
  'grids/domain.cpp',
  'grids/grid.cpp',
  'grids/grid_store.cpp',
  'grids/mesh.cpp',
  'grids/selections.cpp',
  'run/field_builder.cpp',
  'run/model_run.cpp',
  'run/transformer.cpp',
  'steps/axis_interpolation.cpp',
  'steps/domain_weights.cpp',
  'steps/gradients.cpp',
  'steps/model_ends.cpp',
  'steps/time_filter.cpp',
  cpp_args: vectorise,
  include_directories: public_include,
  override_options: 'unity_size=14',
  dependencies: [protocol, mpi],
  gnu_symbol_visibility: 'inlineshidden',
)

xios_modules = files('fortran/c_calls.f90', 'fortran/calendars.f90', 'fortran/contexts.f90', 'fortran/dates.f90', 'fortran/waiting.f90')
foreach name : ['attributes', 'elements', 'fields', 'xios']
  xios_modules += configure_file(
    input: ['fortran/generate.py', xios_attributes],
    output: name + '.f90',
    command: [find_program('python3', 'python'), '@INPUT@', '@OUTPUT@'],
  )
endforeach

# A shared module has no soname. So a model that is linked through the folder that stands in for XIOS records the
# library's whole path, and runs without LD_LIBRARY_PATH, as it did with XIOS's static library.
xios_lib = shared_module(
  'sluice-xios',
  xios_modules,
  link_whole: xios_calls,
  dependencies: [sluice_client, xios_config, client_logic, protocol_mpi, fortran_mpi],
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'api/exports.map', '-Wl,-z,nodelete', '-Wl,--no-undefined'],
  link_depends: 'api/exports.map',
  # The Fortran only passes arguments on.
  override_options: ['unity=off', 'optimization=0'],
  install: true,
  install_rpath: '$ORIGIN',
)

xios_home = get_option('libdir') / 'sluice/xios'
meson.add_install_script('install-home', xios_lib.full_path() + '.p', xios_home, get_option('bindir'))
pkgconfig.generate(
  name: 'sluice-xios',
  description: 'XIOS\'s Fortran modules, on the Sluice I/O server. Compile with mpifort.',
  libraries: ['-L${librarydir}', '-lsluice-xios', '-Wl,-rpath,${librarydir}'],
  variables: {'librarydir': '${prefix}' / get_option('libdir'), 'xios_home': '${prefix}' / xios_home, 'moduledir': '${xios_home}/inc'},
  uninstalled_variables: {'librarydir': meson.current_build_dir(), 'moduledir': xios_lib.full_path() + '.p'},
  extra_cflags: '-I${moduledir}',
)
