# For each type: how it is declared as data and as one element, its code, and its width in bits.
types = {
  'int8': ['integer(int8)', 'integer(int8)', 'SLUICE_BYTE', 8],
  'int16': ['integer(int16)', 'integer(int16)', 'SLUICE_SHORT', 16],
  'int32': ['integer(int32)', 'integer(int32)', 'SLUICE_INT', 32],
  'int64': ['integer(int64)', 'integer(int64)', 'SLUICE_INT64', 64],
  'real32': ['real(real32)', 'real(real32)', 'SLUICE_FLOAT', 32],
  'real64': ['real(real64)', 'real(real64)', 'SLUICE_DOUBLE', 64],
  'text': ['character(*)', 'character(1)', 'SLUICE_CHAR', 8],
}
modules = files('basics.f90', 'c_calls.f90', 'contexts.f90', 'files.f90', 'frames.f90', 'groups.f90', 'sluice.f90')
foreach name, facts : types
  modules += configure_file(
    input: 'arrays.f90.in',
    output: 'arrays_' + name + '.f90',
    configuration: {'NAME': name, 'TYPE': facts[0], 'ELEMENT': facts[1], 'CODE': facts[2], 'BITS': facts[3]},
  )
endforeach
foreach name : ['int32', 'int64']
  modules += configure_file(input: 'layouts.f90.in', output: 'layouts_' + name + '.f90', configuration: {'NAME': name})
endforeach

bridge = static_library('fortran-bridge', 'bridge.cpp', dependencies: sluice_client)
fortran_lib = shared_library(
  'sluice-fortran',
  modules,
  link_with: bridge,
  dependencies: [sluice_client, fortran_mpi],
  override_options: 'unity=off',
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
sluice_fortran = declare_dependency(link_with: fortran_lib, dependencies: fortran_mpi)
# Meson does not install modules.
module_folder = fortran_lib.full_path() + '.p'
meson.add_install_script(
  find_program('sh'),
  '-c',
  'case $2 in /*) to=$DESTDIR$2 ;; *) to=$MESON_INSTALL_DESTDIR_PREFIX/$2 ;; esac; cp "$1"/sluice*.mod "$to"',
  'sh',
  module_folder,
  get_option('includedir') / 'sluice',
)
pkgconfig.generate(
  name: 'sluice-fortran',
  description: 'The Fortran module of the Sluice I/O server. Compile with mpifort.',
  libraries: [fortran_lib, '-Wl,-rpath,${libdir}'],
  variables: {'moduledir': '${includedir}/sluice'},
  uninstalled_variables: {'moduledir': module_folder},
  extra_cflags: '-I${moduledir}',
)
