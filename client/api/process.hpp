#pragma once

#include "protocol/platform/mpi/launch.hpp"

namespace sluice::internal::client {
/// The state that sluice_init sets up and sluice_finalize undoes.
class Process {
 public:
  /// Starts MPI if it is not running, and finds out what the launch consists of.
  Process();

  [[nodiscard]] MPI_Comm program() const { return program_; }
  /// Returns null unless the launch has a daemon.
  [[nodiscard]] const mpi::Launch* launch() const { return launch_.coordinator ? &launch_ : nullptr; }
  [[nodiscard]] bool started_mpi() const { return started_mpi_; }
  /// Waits until all this program's ranks have called it. Throws at the deadline.
  void await_program(Time deadline) const;
  /// Leaves the launch. A daemon in the same launch can end once every program has called this.
  void leave();

 private:
  bool started_mpi_;
  mpi::Launch launch_;
  MPI_Comm program_;         ///< It belongs to the model, which may free it.
  mpi::Communicator ranks_;  ///< The same ranks, for Sluice.
};

}  // namespace sluice::internal::client
