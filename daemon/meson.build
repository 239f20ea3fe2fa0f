fmt = dependency('fmt', include_type: 'system')

# The daemon's decisions. They link no MPI and no PnetCDF, so the simulation can run them.
daemon_logic_lib = static_library(
  'daemon-logic',
  'chorus.cpp',
  'messages.cpp',
  'roster.cpp',
  'back/assembler.cpp',
  'back/back.cpp',
  'back/cache.cpp',
  'back/dealer.cpp',
  'back/holders.cpp',
  'back/inputs.cpp',
  'back/output.cpp',
  'back/storage.cpp',
  'back/stripes.cpp',
  'back/value_decoder.cpp',
  'control/endpoint.cpp',
  'desk/census.cpp',
  'desk/desk.cpp',
  'desk/status.cpp',
  'file/append_rules.cpp',
  'file/cdf_check.cpp',
  'file/custody.cpp',
  'file/input_check.cpp',
  'file/journal.cpp',
  'front/aligner.cpp',
  'front/catalog.cpp',
  'front/delivery.cpp',
  'front/intake.cpp',
  'front/router.cpp',
  'lead/account.cpp',
  'lead/agenda.cpp',
  'lead/budget.cpp',
  'lead/crews.cpp',
  'lead/lead.cpp',
  'lead/read_queue.cpp',
  'lead/tally.cpp',
  'loop/engine.cpp',
  cpp_args: vectorise,
  dependencies: [protocol, fmt, json],
)
daemon_logic = declare_dependency(link_with: daemon_logic_lib, dependencies: protocol)

daemon_files_lib = static_library(
  'daemon-files',
  'file/disk_input.cpp',
  'file/disk_storage.cpp',
  netcdf.found() ? 'file/netcdf4_input.cpp' : 'file/no_netcdf4.cpp',
  'file/pnetcdf_file.cpp',
  'file/pnetcdf_header.cpp',
  'file/recovery.cpp',
  dependencies: [daemon_logic, protocol_mpi, pnetcdf, netcdf],
)
daemon_files = declare_dependency(link_with: daemon_files_lib, dependencies: [daemon_logic, protocol_mpi])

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

# A client loads this for attached mode and for sluice_serve, and otherwise stays free of all that it links.
shared_module(
  'sluice-engine',
  'attached/embedding.cpp',
  'attached/local_engine.cpp',
  dependencies: [daemon_loop, dependency('spdlog', include_type: 'system').partial_dependency(compile_args: true)],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'attached/exports.map',
  link_depends: 'attached/exports.map',
  install: true,
)

executable(
  'sluice',
  'cli/child.cpp',
  'cli/doctor.cpp',
  'cli/main.cpp',
  'cli/operate.cpp',
  'cli/run.cpp',
  'cli/serve.cpp',
  'cli/status_text.cpp',
  'cli/tools.cpp',
  dependencies: [daemon_loop, cli11, fmt, json],
  install: true,
)
