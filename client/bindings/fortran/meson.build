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
# One procedure of a generic name may go without the argument that tells it from the others.
integer_kinds = {'int32': ', optional', 'int64': ''}
real_kinds = {'real64': ', optional'}
fortran = meson.get_compiler('fortran')
if fortran.compiles('use iso_fortran_env\nreal(real128) :: x\nend', name: 'real128')
  types += {'real128': ['real(real128)', 'real(real128)', 'quadruple_code', 128]}
  real_kinds += {'real128': ''}
endif

# For each module that is made from a template: the template, and what fills it in.
generated = {}
foreach name, facts : types
  of_type = {'NAME': name, 'TYPE': facts[0], 'ELEMENT': facts[1], 'CODE': facts[2], 'BITS': facts[3]}
  generated += {f'attributes_@name@': ['attributes', of_type]}
  if name != 'text'
    generated += {f'inputs_@name@': ['inputs', of_type]}
  endif
  foreach kind, optional : integer_kinds
    generated += {f'arrays_@name@_@kind@': ['arrays', of_type + {'KIND': kind, 'OPTIONAL': optional}]}
  endforeach
endforeach
foreach kind : integer_kinds.keys()
  generated += {f'integers_@kind@': ['integers', {'KIND': kind}]}
  foreach halo, optional : integer_kinds
    generated += {f'blocks_@kind@_@halo@': ['blocks', {'KIND': kind, 'HALO_KIND': halo, 'OPTIONAL': optional}]}
  endforeach
endforeach
foreach kind, optional : real_kinds
  generated += {f'seconds_@kind@': ['seconds', {'KIND': kind, 'OPTIONAL': optional}]}
endforeach

modules = files('basics.f90', 'c_calls.f90', 'contexts.f90', 'files.f90', 'frames.f90', 'groups.f90', 'layouts.f90', 'values.f90')
uses = []
foreach name, recipe : generated
  modules += configure_file(input: recipe[0] + '.f90.in', output: name + '.f90', configuration: recipe[1])
  uses += '  use sluice_' + name
endforeach
if fortran.compiles('use mpi_f08, only: MPI_Comm\nend', dependencies: fortran_mpi, name: 'mpi_f08')
  modules += files('typed_communicators.f90')
  uses += '  use sluice_typed_communicators'
endif
modules += configure_file(input: 'sluice.f90.in', output: 'sluice.f90', configuration: {'GENERIC_MODULES': '\n'.join(uses)})

# ISO_Fortran_binding.h comes with the Fortran compiler, and Clang does not look among GCC's headers.
binding_header = []
if fortran.get_id() == 'gcc'
  binding_header = '-idirafter' + run_command(fortran.cmd_array(), '-print-file-name=include', check: true).stdout().strip()
endif
bridge = static_library(
  'fortran-bridge',
  'bridge.cpp',
  'prefetch.cpp',
  cpp_args: binding_header,
  include_directories: root_include,
  dependencies: [sluice_client, ieee_math],
)
fortran_lib = shared_library(
  'sluice-fortran',
  modules,
  link_whole: bridge,
  dependencies: [sluice_client, fortran_mpi],
  override_options: 'unity=off',
  soversion: 1,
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
