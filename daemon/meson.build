fmt = dependency('fmt', include_type: 'system')

# The daemon's decisions. They link no MPI and no PnetCDF, so the simulation can run them.
daemon_logic_lib = static_library(
  'daemon-logic',
  'aligner.cpp',
  'catalog.cpp',
  'chorus.cpp',
  'messages.cpp',
  'roster.cpp',
  'back/append_rules.cpp',
  'back/assembler.cpp',
  'back/back.cpp',
  'back/cache.cpp',
  'back/dealer.cpp',
  'back/group_header.cpp',
  'back/group_output.cpp',
  'back/group_work.cpp',
  'back/holders.cpp',
  'back/member_file.cpp',
  'back/inputs.cpp',
  'back/output.cpp',
  'back/rounding.cpp',
  'back/record_times.cpp',
  'back/share.cpp',
  'back/shared_values.cpp',
  'back/storage.cpp',
  'back/stripes.cpp',
  'back/value_decoder.cpp',
  'desk/census.cpp',
  'desk/desk.cpp',
  'desk/directory.cpp',
  'desk/exchange.cpp',
  'desk/group.cpp',
  'desk/herald.cpp',
  'desk/registry.cpp',
  'desk/status.cpp',
  'desk/stream_coverage.cpp',
  'front/delivery.cpp',
  'front/intake.cpp',
  'front/router.cpp',
  'lead/account.cpp',
  'lead/agenda.cpp',
  'lead/budget.cpp',
  'lead/commissions.cpp',
  'lead/crews.cpp',
  'lead/definitions.cpp',
  'lead/envoy.cpp',
  'lead/group_files.cpp',
  'lead/lead.cpp',
  'lead/read_queue.cpp',
  'lead/tally.cpp',
  'loop/engine.cpp',
  cpp_args: vectorise,
  override_options: 'unity_size=15',
  dependencies: [protocol, fmt, json],
)
daemon_logic = declare_dependency(link_with: daemon_logic_lib, dependencies: protocol)

# What makes system calls, but needs neither MPI nor a file format's library.
daemon_system_lib = static_library(
  'daemon-system',
  'control/endpoint.cpp',
  'file/cdf_check.cpp',
  'file/custody.cpp',
  'file/input_check.cpp',
  'file/journal.cpp',
  'file/writer_mark.cpp',
  dependencies: [daemon_logic, fmt],
)
daemon_system = declare_dependency(link_with: daemon_system_lib, dependencies: daemon_logic)

# PnetCDF's header and netCDF-C's cannot meet in one translation unit.
netcdf4_sources = netcdf.found() ? ['file/netcdf4_input.cpp'] : ['file/no_netcdf4_input.cpp']
if writes_netcdf4
  netcdf4_sources += [
    'file/first_back_file.cpp',
    'file/hdf5_calls.cpp',
    'file/netcdf4_definitions.cpp',
    'file/netcdf4_file.cpp',
    'file/netcdf4_rounding.cpp',
    'file/netcdf4_strings.cpp',
    'file/zstd_filter.cpp',
  ]
else
  netcdf4_sources += 'file/no_netcdf4_file.cpp'
endif
netcdf4_lib = static_library('daemon-netcdf4', netcdf4_sources, dependencies: [daemon_logic, protocol_mpi, protocol_netcdf, hdf5, zstd])

daemon_files_lib = static_library(
  'daemon-files',
  'file/disk_input.cpp',
  'file/disk_storage.cpp',
  'file/format.cpp',
  'file/open_files.cpp',
  'file/partial_file.cpp',
  'file/pnetcdf_batch.cpp',
  'file/pnetcdf_file.cpp',
  'file/pnetcdf_header.cpp',
  'file/pnetcdf_hints.cpp',
  'file/recovery.cpp',
  'file/spool.cpp',
  link_with: netcdf4_lib,
  dependencies: [daemon_system, protocol_mpi, pnetcdf],
)
daemon_files = declare_dependency(link_with: daemon_files_lib, dependencies: [daemon_system, protocol_mpi])

daemon_loop_lib = static_library(
  'daemon-loop',
  'control/contact_file.cpp',
  'control/deputy.cpp',
  'control/door.cpp',
  'loop/connections.cpp',
  'loop/logbook.cpp',
  'loop/mappings.cpp',
  'loop/post.cpp',
  'loop/server.cpp',
  'loop/serving.cpp',
  'loop/setup.cpp',
  'loop/trace.cpp',
  override_options: 'unity_size=12',
  dependencies: [daemon_files, config, dependency('spdlog', include_type: 'system'), json],
)
daemon_loop = declare_dependency(link_with: daemon_loop_lib, dependencies: [daemon_files, config])

# `sluice` loads this to serve and to recover, and a client for attached mode and sluice_serve. Both otherwise
# stay free of all that it links.
shared_module(
  'sluice-engine',
  'attached/embedding.cpp',
  'attached/local_engine.cpp',
  'library/commands.cpp',
  writes_netcdf4 ? ['attached/hdf5_lifetime.cpp'] : [],
  dependencies: [daemon_loop, hdf5, dependency('spdlog', include_type: 'system').partial_dependency(compile_args: true)],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'library/exports.map',
  link_depends: 'library/exports.map',
  install: true,
)

executable(
  'sluice',
  'cli/check.cpp',
  'cli/child.cpp',
  'cli/doctor.cpp',
  'cli/main.cpp',
  'cli/operate.cpp',
  'cli/run.cpp',
  'cli/status_text.cpp',
  dependencies: [config, cli11, fmt, json],
  override_options: 'optimization=1',
  install: true,
)
