#pragma once

#include <memory>

#include "client/api/hints.hpp"
#include "client/context/link.hpp"
#include "protocol/platform/mpi/launch.hpp"

namespace sluice::internal::client {

/// A model's link to what does its input and output.
class Connection : public Link {
 public:
  /// What the ranks know once they have all come to connect.
  struct ConnectArguments {
    mpi::Communicator ranks;
    std::string name;
    ConnectHints hints;
    std::string contact;        ///< Rank 0's. It is empty for the daemon of this launch.
    const mpi::Launch* launch;  ///< Null unless it has a daemon.
    std::string run;            ///< See ContextSetup.
  };

  /// Collective: it succeeds on every rank, or throws the same Error on all.
  static std::unique_ptr<Connection> open(MPI_Comm ranks, const char* name, MPI_Info hints,
                                          const mpi::Launch* launch);

  [[nodiscard]] const ContextSetup& setup() const { return setup_; }
  /// The context's ranks, in a communicator of Sluice's own.
  [[nodiscard]] virtual const mpi::Communicator& ranks() const = 0;
  /// Disconnects. Nothing may be pending on the channel. Without this, whatever MPI may still use is left to
  /// it.
  virtual void disconnect(bool is_orderly) = 0;
  Time time() final { return now(); }

 protected:
  void fill_setup(const ConnectArguments& arguments, const ConnectReply& connect_reply);
  ContextSetup& mutable_setup() { return setup_; }

 private:
  ContextSetup setup_;
};

std::unique_ptr<Connection> connect_to_daemon(Connection::ConnectArguments arguments);
std::unique_ptr<Connection> attach(Connection::ConnectArguments arguments,
                                   const std::string& configuration_path);

}  // namespace sluice::internal::client
