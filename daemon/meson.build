fmt = dependency('fmt', include_type: 'system')

# The daemon's decisions. They link no MPI and no PnetCDF, so the simulation can run them.
daemon_logic_lib = static_library(
  'daemon-logic',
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
  'lead/budget.cpp',
  'lead/lead.cpp',
  'lead/read_queue.cpp',
  'lead/tally.cpp',
  'loop/engine.cpp',
  cpp_args: vectorise,
  dependencies: [protocol, fmt],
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

executable(
  'sluice',
  'cli/main.cpp',
  'cli/run.cpp',
  'cli/serve.cpp',
  'cli/tools.cpp',
  'control/door.cpp',
  'loop/connections.cpp',
  'loop/mappings.cpp',
  'loop/post.cpp',
  'loop/server.cpp',
  'loop/trace.cpp',
  cpp_args: '-DSLUICE_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [
    daemon_files,
    config,
    cli11,
    dependency('spdlog', include_type: 'system'),
    json,
  ],
  install: true,
)
