fuzz_targets = static_library('fuzz-targets', 'fuzz/programs/targets.cpp', dependencies: [daemon_files, config], override_options: 'optimization=1', build_by_default: false)
libfuzzer = static_library('libfuzzer-entry', 'fuzz/programs/libfuzzer.cpp', include_directories: root_include, build_by_default: false)
if cpp.get_id() == 'clang' and cpp.has_link_argument('-fsanitize=fuzzer-no-link')
  executable('sluice-fuzz', link_whole: libfuzzer, link_with: fuzz_targets, link_args: '-fsanitize=fuzzer', build_by_default: false)
endif

scale = executable(
  'sluice-scale',
  'scale/cluster.cpp',
  'scale/main.cpp',
  'scale/meter.cpp',
  'simulation/fiber.cpp',
  dependencies: [client_logic, daemon_logic, fmt],
  override_options: 'optimization=1',
  build_by_default: false,
)
test_programs = [
  shared_module('faulty-disk', 'system/faulty_disk.cpp', override_options: 'b_sanitize=none', build_by_default: false),
  shared_module('counted-datatypes', 'system/counted_datatypes.cpp', dependencies: mpi, override_options: 'b_sanitize=none', build_by_default: false),
  shared_module('lost-writes', 'system/lost_writes.cpp', override_options: 'b_sanitize=none', build_by_default: false),
  shared_module('no-appnum', 'system/no_appnum.cpp', dependencies: mpi, override_options: 'b_sanitize=none', build_by_default: false),
  shared_module('no-ports', 'system/no_ports.cpp', dependencies: mpi.partial_dependency(compile_args: true, includes: true), override_options: 'b_sanitize=none', build_by_default: false),
  shared_module('striped-files', 'system/striped_files.cpp', dependencies: mpi, override_options: 'b_sanitize=none', build_by_default: false),
  shared_module('other-mpi', 'system/other_mpi.cpp', dependencies: mpi, override_options: 'b_sanitize=none', build_by_default: false),
  executable('sluice-fuzz-replay', 'fuzz/programs/replay.cpp', link_with: fuzz_targets, dependencies: protocol_mpi, build_by_default: false),
  executable(
    'sluice-simulation',
    'simulation/allocator.cpp',
    'simulation/disk.cpp',
    'simulation/ensemble.cpp',
    'simulation/fiber.cpp',
    'simulation/main.cpp',
    'simulation/model.cpp',
    'simulation/naive_calendar.cpp',
    'simulation/operator.cpp',
    'simulation/reading.cpp',
    'simulation/shapes.cpp',
    'simulation/stream_reference.cpp',
    'simulation/stream_run.cpp',
    'simulation/stream_scenario.cpp',
    'simulation/world.cpp',
    dependencies: [client_logic, daemon_logic],
    override_options: ['optimization=1', 'unity_size=20'],
    build_by_default: false,
  ),
  scale,
  executable('sluice-program-ends', 'system/program_ends.cpp', dependencies: sluice_client, override_options: 'optimization=0', build_by_default: false),
]

catch2 = dependency('catch2-with-main', 'catch2', include_type: 'system', required: false)
if catch2.found()
  is_old = catch2.version().version_compare('<3')
  main = is_old ? static_library('catch2-main', 'unit/catch2_main.cpp', override_options: 'optimization=0', build_by_default: false) : []
  unit = executable(
    'sluice-unit',
    'unit/test_atomic_file.cpp',
    'unit/test_copies.cpp',
    'unit/test_draining.cpp',
    'unit/test_expressions.cpp',
    'unit/test_flow_control.cpp',
    'unit/test_formats.cpp',
    'unit/test_missing_rule.cpp',
    'unit/test_parts.cpp',
    'unit/test_rounding.cpp',
    'unit/test_keys.cpp',
    'unit/test_settings.cpp',
    'unit/test_sharing.cpp',
    'unit/test_stream_graph.cpp',
    'unit/test_stream_plans.cpp',
    link_with: main,
    cpp_args: '-DSLUICE_DOCS="@0@"'.format(meson.project_source_root() / 'docs'),
    dependencies: [is_old ? catch2.partial_dependency(includes: true) : catch2, client_logic, daemon_system, config, json],
    override_options: ['optimization=0', 'unity_size=16'],
    build_by_default: false,
  )
  test('unit', unit)
  test_programs += unit
endif

if has_fortran
  test_programs += executable('sluice-fortran-calls', 'system/fortran_calls.f90', dependencies: sluice_fortran, override_options: 'unity=off', build_by_default: false)
endif

if netcdf.found()
  subdir('bench')
  test_programs += bench
endif
alias_target('test-programs', test_programs)
