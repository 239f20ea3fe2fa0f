fmt = dependency('fmt', include_type: 'system')

# The daemon's decisions. They link no MPI and no PnetCDF, so the simulation can run them.
daemon_logic_lib = static_library(
  'daemon-logic',
  'core/alignment/aligner.cpp',
  'core/alignment/call_tracker.cpp',
  'core/alignment/log_aggregator.cpp',
  'core/messages/messages.cpp',
  'core/messages/topology.cpp',
  'core/files/append_rules.cpp',
  'core/files/assembly.cpp',
  'back/write/assembler.cpp',
  'back/worker/back.cpp',
  'back/read/cache.cpp',
  'back/read/read_scatter.cpp',
  'core/files/group_header.cpp',
  'back/group/group_output.cpp',
  'back/group/group_work.cpp',
  'back/layouts/layout_tables.cpp',
  'back/group/member_file.cpp',
  'back/read/inputs.cpp',
  'back/write/fixed_writes.cpp',
  'back/write/output.cpp',
  'core/files/rounding.cpp',
  'back/write/record_times.cpp',
  'core/files/back_part.cpp',
  'core/files/shared_values.cpp',
  'core/files/storage.cpp',
  'core/files/stripes.cpp',
  'back/read/value_decoder.cpp',
  'coordinator/status_collector.cpp',
  'coordinator/coordinator.cpp',
  'coordinator/key_value_store.cpp',
  'coordinator/control_dispatcher.cpp',
  'coordinator/group.cpp',
  'coordinator/notifier.cpp',
  'coordinator/group_registry.cpp',
  'coordinator/service_changer.cpp',
  'coordinator/status_json.cpp',
  'coordinator/stream_coverage.cpp',
  'front/read_session.cpp',
  'front/front_session.cpp',
  'front/router.cpp',
  'lead/lead_session.cpp',
  'lead/job_queue.cpp',
  'lead/budget.cpp',
  'lead/group_job_queue.cpp',
  'lead/crews.cpp',
  'lead/definitions.cpp',
  'lead/remote_work_queue.cpp',
  'lead/group_files.cpp',
  'lead/lead.cpp',
  'lead/slab_queue.cpp',
  'lead/call_preparer.cpp',
  'lead/input_search.cpp',
  'lead/scheduler.cpp',
  'lead/stall_diagnoser.cpp',
  'lead/context_stats.cpp',
  'runtime/engine/engine.cpp',
  cpp_args: vectorise,
  override_options: 'unity_size=21',
  dependencies: [protocol, fmt, json],
)
daemon_logic = declare_dependency(link_with: daemon_logic_lib, dependencies: protocol)

# What makes system calls, but needs neither MPI nor a file format's library.
daemon_system_lib = static_library(
  'daemon-system',
  'runtime/control/endpoint.cpp',
  'storage/pnetcdf/cdf_check.cpp',
  'storage/durability/atomic_file.cpp',
  'storage/durability/file_transaction.cpp',
  'storage/format/input_check.cpp',
  'storage/durability/journal.cpp',
  'storage/durability/writer_mark.cpp',
  dependencies: [daemon_logic, fmt],
)
daemon_system = declare_dependency(link_with: daemon_system_lib, dependencies: daemon_logic)

# PnetCDF's header and netCDF-C's cannot meet in one translation unit.
netcdf4_sources = netcdf.found() ? ['storage/netcdf4/netcdf4_input.cpp'] : ['storage/netcdf4/no_netcdf4_input.cpp']
if writes_netcdf4
  netcdf4_sources += [
    'storage/netcdf4/chunk_encoder.cpp',
    'storage/netcdf4/hdf5_attributes.cpp',
    'storage/netcdf4/hdf5_dataset.cpp',
    'storage/netcdf4/hdf5_driver.cpp',
    'storage/netcdf4/hdf5_writer.cpp',
    'storage/netcdf4/netcdf4_definitions.cpp',
    'storage/netcdf4/netcdf4_file.cpp',
    'storage/netcdf4/netcdf4_header.cpp',
    'storage/netcdf4/netcdf4_rounding.cpp',
    'storage/netcdf4/netcdf4_strings.cpp',
    'storage/netcdf4/zstd_filter.cpp',
  ]
else
  netcdf4_sources += 'storage/netcdf4/no_netcdf4_file.cpp'
endif
netcdf4_lib = static_library('daemon-netcdf4', netcdf4_sources, cpp_args: vectorise, dependencies: [daemon_system, protocol_mpi, protocol_netcdf, hdf5, zstd, libdeflate])

daemon_files_lib = static_library(
  'daemon-files',
  'storage/disk/disk_input.cpp',
  'storage/disk/disk_storage.cpp',
  'storage/format/format.cpp',
  'storage/disk/open_files.cpp',
  'storage/disk/partial_file.cpp',
  'storage/pnetcdf/pnetcdf_batch.cpp',
  'storage/pnetcdf/pnetcdf_file.cpp',
  'storage/pnetcdf/pnetcdf_header.cpp',
  'storage/pnetcdf/pnetcdf_hints.cpp',
  'storage/pnetcdf/pnetcdf_status.cpp',
  'storage/pnetcdf/pnetcdf_swap.cpp',
  'storage/disk/recovery.cpp',
  'storage/disk/deferred_disk_writes.cpp',
  link_with: netcdf4_lib,
  override_options: 'unity_size=12',
  dependencies: [daemon_system, protocol_mpi, pnetcdf],
)
daemon_files = declare_dependency(link_with: daemon_files_lib, dependencies: [daemon_system, protocol_mpi])

daemon_loop_lib = static_library(
  'daemon-loop',
  'runtime/control/contact_file.cpp',
  'runtime/control/status_thread.cpp',
  'runtime/control/control_server.cpp',
  'runtime/loop/connections.cpp',
  'runtime/loop/launch_monitor.cpp',
  'runtime/loop/logger.cpp',
  'runtime/loop/mappings.cpp',
  'runtime/loop/peer_messenger.cpp',
  'runtime/loop/salvage.cpp',
  'runtime/loop/server.cpp',
  'runtime/loop/serving.cpp',
  'runtime/loop/setup.cpp',
  'runtime/loop/trace_writer.cpp',
  override_options: 'unity_size=14',
  dependencies: [daemon_files, config, dependency('spdlog', include_type: 'system'), json],
)
daemon_loop = declare_dependency(link_with: daemon_loop_lib, dependencies: [daemon_files, config])

# `sluice` loads this to serve and to recover, and a client for attached mode and sluice_serve. Both otherwise
# stay free of all that it links.
shared_module(
  'sluice-engine',
  'runtime/attached/entry_points.cpp',
  'runtime/attached/local_engine.cpp',
  'runtime/attached/romio_lifetime.cpp',
  'runtime/entry/commands.cpp',
  writes_netcdf4 ? ['runtime/attached/hdf5_lifetime.cpp'] : [],
  dependencies: [daemon_loop, hdf5, dependency('spdlog', include_type: 'system').partial_dependency(compile_args: true)],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'runtime/entry/exports.map',
  link_depends: 'runtime/entry/exports.map',
  install: true,
)

sluice_program = executable(
  'sluice',
  'cli/check.cpp',
  'cli/child.cpp',
  'cli/doctor.cpp',
  'cli/main.cpp',
  'cli/operate.cpp',
  'cli/run.cpp',
  'cli/status_metrics.cpp',
  'cli/status_text.cpp',
  dependencies: [config, xios_config, cli11, fmt, json],
  override_options: 'optimization=1',
  install: true,
)

# Users copy it into the folder of a run, so it finds the engine by an absolute path too.
executable(
  'xios_server',
  'cli/xios_server.cpp',
  name_suffix: 'exe',
  dependencies: protocol,
  build_rpath: meson.current_build_dir(),
  install_rpath: get_option('prefix') / get_option('libdir'),
  install: true,
)

custom_target(
  command: [sluice_program, 'schema'],
  output: 'sluice.schema.json',
  capture: true,
  install: true,
  install_dir: get_option('datadir') / 'sluice',
)
