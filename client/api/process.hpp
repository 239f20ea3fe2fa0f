#pragma once

#include <mutex>

#include "protocol/mpi/launch.hpp"

namespace sluice::client {
using namespace protocol;

/// What sluice_init has learnt and sluice_finalize must undo.
class Process {
 public:
  /// A daemon in our own launch.
  struct Lobby {
    const mpi::Communicator& communicator;
    int lead;
    std::string mpi_port;
  };

  /// Starts MPI if need be, and surveys the launch.
  Process();

  [[nodiscard]] MPI_Comm program() const { return program_; }
  [[nodiscard]] std::optional<Lobby> lobby() const;
  [[nodiscard]] bool started_mpi() const { return started_mpi_; }
  /// Lets a daemon in our launch end, once every program has.
  void leave();

 private:
  bool started_mpi_;
  mpi::Launch launch_;
  MPI_Comm program_;  ///< The model's to use, and to free if it likes.
  std::string mpi_port_;
};

}  // namespace sluice::client
