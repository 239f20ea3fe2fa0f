#pragma once

#include "protocol/platform/mpi/launch.hpp"

namespace sluice::internal::client {
/// What sluice_init has learnt and sluice_finalize must undo.
class Process {
 public:
  /// Starts MPI if need be, and surveys the launch.
  Process();

  [[nodiscard]] MPI_Comm program() const { return program_; }
  /// Null unless it has a daemon.
  [[nodiscard]] const mpi::Launch* launch() const { return launch_.coordinator ? &launch_ : nullptr; }
  [[nodiscard]] bool started_mpi() const { return started_mpi_; }
  /// Waits until all this program's ranks have called it. Throws at the deadline.
  void await_program(Time deadline) const;
  /// Lets a daemon in our launch end, once every program has.
  void leave();

 private:
  bool started_mpi_;
  mpi::Launch launch_;
  MPI_Comm program_;         ///< The model's to use, and to free if it likes.
  mpi::Communicator ranks_;  ///< The same ranks, for Sluice.
};

}  // namespace sluice::internal::client
