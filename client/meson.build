# The client's logic. It has no MPI in it, so the simulation can run it.
client_logic_lib = static_library(
  'client-logic',
  'context/collection.cpp',
  'context/context.cpp',
  'context/control_requests.cpp',
  'context/events.cpp',
  'context/collection_writer.cpp',
  'context/layouts.cpp',
  'context/pipeline.cpp',
  'context/front_connection.cpp',
  'context/staging_buffer.cpp',
  'context/prefetches.cpp',
  'context/trace_recorder.cpp',
  'context/stager.cpp',
  'context/tickets.cpp',
  'staging/array_shape.cpp',
  'staging/cells.cpp',
  'staging/layout.cpp',
  'staging/packer.cpp',
  'streams/checkpoint/checkpoint.cpp',
  'streams/checkpoint/checkpoint_writer.cpp',
  'streams/checkpoint/restored_files.cpp',
  'streams/checkpoint/saved_run.cpp',
  'streams/checkpoint/stream_match.cpp',
  'streams/graph/cf_attributes.cpp',
  'streams/graph/graph.cpp',
  'streams/graph/missing_cells.cpp',
  'streams/graph/node.cpp',
  'streams/graph/sampler.cpp',
  'streams/graph/windows.cpp',
  'streams/output/existing_files.cpp',
  'streams/output/file_sink.cpp',
  'streams/output/output_variable.cpp',
  'streams/output/time_axis.cpp',
  'streams/output/written_file.cpp',
  'streams/plan/cf_references.cpp',
  'streams/plan/graph_builder.cpp',
  'streams/plan/initial_demand.cpp',
  'streams/plan/stream_plan.cpp',
  'streams/plan/unused_fields.cpp',
  'streams/plan/variable_plan.cpp',
  'streams/run/first_step_check.cpp',
  'streams/run/stream_set.cpp',
  'streams/run/stream_start.cpp',
  'streams/run/streams.cpp',
  'streams/steps/field_source.cpp',
  'streams/steps/select.cpp',
  'streams/steps/snapshot.cpp',
  'streams/steps/time_reduction.cpp',
  cpp_args: vectorise,
  override_options: 'unity_size=12',
  dependencies: protocol,
  gnu_symbol_visibility: 'inlineshidden',
)
client_logic = declare_dependency(link_with: client_logic_lib, dependencies: protocol)

public_include = include_directories('include')
client_lib = shared_library(
  'sluice-client',
  'api/arrays.cpp',
  'api/attached_connection.cpp',
  'api/boundary.cpp',
  'api/connection.cpp',
  'api/contexts.cpp',
  'api/daemon_connection.cpp',
  'api/groups.cpp',
  'api/hints.cpp',
  'api/library.cpp',
  'api/process.cpp',
  'api/program_end.cpp',
  'api/reading.cpp',
  'api/streaming.cpp',
  'api/writing.cpp',
  include_directories: public_include,
  override_options: 'unity_size=16',
  dependencies: [client_logic, protocol_mpi],
  # It has exit handlers, so it must never be unloaded.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'api/exports.map', '-Wl,-z,nodelete'],
  link_depends: 'api/exports.map',
  gnu_symbol_visibility: 'inlineshidden',
  version: meson.project_version(),
  install: true,
)
sluice_client = declare_dependency(link_with: client_lib, include_directories: public_include, dependencies: mpi)
install_headers('include/sluice/sluice.h', 'include/sluice/sluice.hpp', subdir: 'sluice')

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  client_lib,
  name: 'sluice',
  description: 'The client library of the Sluice I/O server',
  libraries: [mpi, '-Wl,-rpath,${libdir}'],
)
subdir('cmake')
if has_fortran
  subdir('bindings/fortran')
endif
install_subdir('bindings/python/sluice', install_dir: get_option('libdir') / 'python', exclude_directories: '__pycache__')

executable('sluice-probe', 'tools/probe/main.cpp', dependencies: [sluice_client, ieee_math], install: true, install_rpath: beside_programs)

if netcdf.found()
  executable(
    'sluice-replay',
    'tools/replay/decomposition.cpp',
    'tools/replay/main.cpp',
    'tools/replay/progress_bar.cpp',
    'tools/replay/recoding.cpp',
    'tools/replay/source_file.cpp',
    include_directories: root_include,
    dependencies: [sluice_client, ieee_math, protocol_netcdf, cli11],
    override_options: 'optimization=1',
    install: true,
    install_rpath: beside_programs,
  )
endif
