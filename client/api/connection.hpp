#pragma once

#include <memory>

#include "client/api/hints.hpp"
#include "client/context/link.hpp"
#include "protocol/mpi/launch.hpp"

namespace sluice::client {

/// A model's link to what does its input and output.
class Connection : public Link {
 public:
  /// What the ranks know once they have all come to connect.
  struct Gathering {
    mpi::Communicator ranks;
    std::string name;
    ConnectHints hints;
    std::string contact;        ///< Rank 0's. It is empty for the daemon of this launch.
    const mpi::Launch* launch;  ///< Null unless it has a daemon.
    std::string run;            ///< See Agreement.
  };

  /// Collective: it succeeds on every rank, or throws the same Error on all.
  static std::unique_ptr<Connection> open(MPI_Comm ranks, const char* name, MPI_Info hints,
                                          const mpi::Launch* launch);

  [[nodiscard]] const Agreement& agreement() const { return agreement_; }
  /// The context's ranks, in a communicator of Sluice's own.
  [[nodiscard]] virtual const mpi::Communicator& ranks() const = 0;
  /// Disconnects. Nothing may be pending on the channel. Without this, whatever MPI may still use is left to
  /// it.
  virtual void part(bool is_orderly) = 0;
  Time time() final { return now(); }

 protected:
  void agree(const Gathering& gathering, const Welcome& welcome);
  Agreement& agreed() { return agreement_; }

 private:
  Agreement agreement_;
};

std::unique_ptr<Connection> connect_to_daemon(Connection::Gathering gathering);
std::unique_ptr<Connection> attach(Connection::Gathering gathering, const std::string& configuration_path);

}  // namespace sluice::client
