#pragma once

#include <memory>

#include "client/api/hints.hpp"
#include "client/context/link.hpp"
#include "protocol/platform/mpi/launch.hpp"

namespace sluice::internal::client {

/// A model's connection to a daemon, or to the engine in its own process.
class Connection : public Link {
 public:
  /// What the ranks know once they have all come to connect.
  struct ConnectArguments {
    mpi::Communicator ranks;
    std::string name;
    ConnectHints hints;
    std::string contact;        ///< Rank 0's contact. It is empty for the daemon of this launch.
    const mpi::Launch* launch;  ///< It is null unless the launch has a daemon.
    std::string run;            ///< See ContextSetup.
  };

  /// Connects. It is collective: it succeeds on every rank, or throws the same Error on all.
  static std::unique_ptr<Connection> open(MPI_Comm ranks, const char* name, MPI_Info hints,
                                          const mpi::Launch* launch);

  [[nodiscard]] const ContextSetup& setup() const { return setup_; }
  /// Returns the context's ranks, in a communicator that belongs to Sluice.
  [[nodiscard]] virtual const mpi::Communicator& ranks() const = 0;
  /// Disconnects. Nothing may be pending on the channel. If this is not called, whatever MPI may still use is
  /// never freed.
  virtual void disconnect(bool is_orderly) = 0;
  Time time() final { return now(); }
  void exchange(RankMessages& messages, std::int64_t tag, const std::function<void()>& idle) final;

 protected:
  void fill_setup(const ConnectArguments& arguments, const ConnectReply& connect_reply);
  ContextSetup& mutable_setup() { return setup_; }

 private:
  ContextSetup setup_;
};

std::unique_ptr<Connection> connect_to_daemon(Connection::ConnectArguments arguments);
/// Starts an engine in the model's own ranks, and connects to it.
std::unique_ptr<Connection> attach(Connection::ConnectArguments arguments,
                                   const std::string& configuration_path);

}  // namespace sluice::internal::client
