# The part that needs no MPI, which is all that the logic and the simulation link.
protocol_lib = static_library(
  'protocol',
  'arena.cpp',
  'cell_map.cpp',
  'contact.cpp',
  'control_line.cpp',
  'file_options.cpp',
  'handshake.cpp',
  'messages.cpp',
  'schema.cpp',
  'schema_rules.cpp',
  'text.cpp',
  'types.cpp',
  'units.cpp',
  'wire.cpp',
  'channel/shm_channel.cpp',
  'channel/threaded_channel.cpp',
  'os/descriptor.cpp',
  'os/doorbell.cpp',
  'os/shared_memory.cpp',
  'os/socket.cpp',
  'os/watchdog.cpp',
  include_directories: root_include,
  dependencies: threads,
  gnu_symbol_visibility: 'inlineshidden',
)
protocol = declare_dependency(link_with: protocol_lib, include_directories: root_include, dependencies: threads)

protocol_mpi_lib = static_library(
  'protocol-mpi',
  'channel/push_channel.cpp',
  'mpi/communicator.cpp',
  'mpi/info.cpp',
  'mpi/launch.cpp',
  'mpi/mailbox.cpp',
  'mpi/port.cpp',
  'mpi/request.cpp',
  dependencies: [protocol, mpi],
  gnu_symbol_visibility: 'inlineshidden',
)
protocol_mpi = declare_dependency(link_with: protocol_mpi_lib, dependencies: [protocol, mpi])
