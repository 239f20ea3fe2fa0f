#pragma once

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

/// Starts MPI unless it is running, and tells whether it did.
bool start(int thread_level);
void finish();
/// Also those that belong to no communicator of ours. A library must leave that choice to its program.
void return_all_errors();
/// Gives it the error handler of MPI_COMM_WORLD.
void copy_error_handler(MPI_Comm communicator);
/// While MPI still works.
void call_at_finalize(void (*action)());
/// All that the MPI library says about itself.
std::string library_version();
/// As in "MPICH 5.0". Throws if it is not the kind of MPI that Sluice was built with.
std::string library_name();
/// Whether its ports can join two launches. Open MPI's need a name server.
bool can_connect_launches();
/// Before the first file is opened. OMPIO, Open MPI's own MPI-IO, reports a failed write poorly.
void prefer_romio();
bool is_first_in_launch();
/// Ends every process of this launch.
[[noreturn]] void abort_launch(int status);

/// Who shares this MPI_COMM_WORLD. Every program in it and the daemon take this census together.
struct Launch {
  Communicator launch_comm;        ///< All the launch's ranks. Under MPMD the handshake travels here.
  Communicator program;            ///< This program's ranks.
  std::optional<int> coordinator;  ///< The daemon's first rank in the lobby, if it was launched with us.
  bool has_clients = false;
  int node = 0;  ///< Equal for the ranks that MPI takes to be on one host.

  static Launch status_poll(bool is_daemon, Duration time_limit);
  /// Collective over the lobby: throws on all its ranks if the daemon could not start.
  void share_start(const std::optional<Failure>& failure) const;
};

}  // namespace sluice::internal::mpi
