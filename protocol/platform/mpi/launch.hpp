#pragma once

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

/// Starts MPI unless it is running, and returns whether this call started it.
bool start(int thread_level);
/// Finalizes MPI.
void finish();
/// Makes MPI return all errors, including those outside Sluice's communicators. A library must leave that
/// choice to its program.
void return_all_errors();
/// Gives `communicator` the error handler of MPI_COMM_WORLD.
void copy_error_handler(MPI_Comm communicator);
/// Registers `action` to run at the start of MPI_Finalize, while MPI still works.
void call_at_finalize(void (*action)());
/// Returns the full version text of the MPI library.
std::string library_version();
/// Returns a short name such as "MPICH 5.0". Throws if it is not the kind of MPI that Sluice was built with.
std::string library_name();
/// Whether MPI ports can connect two launches. Open MPI needs a name server for that.
bool can_connect_launches();
/// Selects ROMIO, because OMPIO, Open MPI's own MPI-IO, reports a failed write poorly. Call it before the
/// first file is opened.
void prefer_romio();
/// Whether this is MPICH with its network module for OFI.
bool uses_ofi();
/// Lets MPI advance all pending transfers.
void make_progress();
/// Throws if the launcher has started several processes, but MPI has put each in a world of its own.
void require_whole_world();
bool is_first_in_launch();
/// Ends every process of this launch.
[[noreturn]] void abort_launch(int status);

/// Describes which programs share this MPI_COMM_WORLD.
struct Launch {
  /// A process of the launch whose id is valid on this host.
  struct Neighbour {
    std::int32_t process = 0;
    std::int32_t launch_rank = 0;
    std::optional<std::int32_t> daemon_rank{};
  };

  Communicator launch_comm;  ///< All ranks of the launch. Under MPMD, the handshake uses it.
  Communicator program;      ///< This program's ranks.
  /// The daemon's first rank in `launch_comm`, if the daemon is in this launch.
  std::optional<int> coordinator;
  bool has_clients = false;
  int node = 0;                         ///< It is equal for the ranks that MPI considers to be on one host.
  std::vector<Neighbour> neighbours{};  ///< Only the daemon's ranks know theirs.

  /// Finds out what the launch consists of. Every program in it, and the daemon, must call this together.
  static Launch discover(bool is_daemon, Duration time_limit);
  /// Throws on all ranks of the launch if the daemon could not start. It is collective over `launch_comm`.
  void check_daemon_started(const std::optional<Failure>& failure) const;
};

}  // namespace sluice::internal::mpi
