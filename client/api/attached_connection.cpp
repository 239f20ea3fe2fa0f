// Attached mode: the engine runs inside the model's own ranks.
#include "client/api/connection.hpp"
#include "protocol/mpi_channel/attached_engine.hpp"
#include "protocol/platform/os/engine_library.hpp"

namespace sluice::internal::client {
namespace {

/// The connection of a context that has no daemon.
class AttachedConnection final : public Connection {
 public:
  AttachedConnection(ConnectArguments arguments, const std::string& configuration_path) {
    arguments.ranks.together([&] {
      if (!arguments.hints.service.empty())
        throw Error(Code::invalid, "hint 'service': services need a daemon, and this context is attached");
      os::load_engine<EngineEntryPoints>();
    });
    engine_ = os::load_engine<EngineEntryPoints>().attach(
        arguments.ranks, {arguments.name, configuration_path, arguments.hints.buffer_bytes});
    fill_setup(arguments, engine_->connect_reply());
    mutable_setup().flow_limits = engine_->flow_limits();
    mutable_setup().is_attached = true;
    ranks_ = std::move(arguments.ranks);
  }

  void disconnect(bool /*is_orderly*/) override { engine_->finish_call(); }
  [[nodiscard]] const mpi::Communicator& ranks() const override { return ranks_; }
  Channel& channel() override { return *engine_; }
  std::span<std::byte> staging_buffer() override { return engine_->staging_buffer(); }
  void populate(Extent extent) override { engine_->populate(extent); }
  bool daemon_has_gone() override { return false; }
  void finish_call() override { engine_->finish_call(); }
  void begin_disconnect() override { engine_->begin_disconnect(); }

 private:
  mpi::Communicator ranks_;
  std::unique_ptr<AttachedEngine> engine_;
};

}  // namespace

std::unique_ptr<Connection> attach(Connection::ConnectArguments arguments,
                                   const std::string& configuration_path) {
  return std::make_unique<AttachedConnection>(std::move(arguments), configuration_path);
}

}  // namespace sluice::internal::client
