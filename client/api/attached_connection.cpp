// Attached mode: the engine runs inside the model's own ranks.
#include "client/api/connection.hpp"
#include "protocol/mpi_channel/attached_engine.hpp"
#include "protocol/platform/os/engine_library.hpp"

namespace sluice::internal::client {
namespace {

class AttachedConnection final : public Connection {
 public:
  AttachedConnection(ConnectArguments connect_arguments, const std::string& configuration_path) {
    connect_arguments.ranks.together([&] {
      if (!connect_arguments.hints.service.empty())
        throw Error(Code::invalid, "hint 'service': services need a daemon, and this context is attached");
      os::load_engine<EngineEntryPoints>();
    });
    attachment_ = os::load_engine<EngineEntryPoints>().attach(
        connect_arguments.ranks,
        {connect_arguments.name, configuration_path, connect_arguments.hints.buffer_bytes});
    agree(connect_arguments, attachment_->connect_reply());
    agreed().flow_limits = attachment_->flow_limits();
    agreed().is_attached = true;
    ranks_ = std::move(connect_arguments.ranks);
  }

  void part(bool /*is_orderly*/) override { attachment_->finish_call(); }
  [[nodiscard]] const mpi::Communicator& ranks() const override { return ranks_; }
  Channel& channel() override { return *attachment_; }
  std::span<std::byte> staging_buffer() override { return attachment_->staging_buffer(); }
  void populate(Extent extent) override { attachment_->populate(extent); }
  bool daemon_has_gone() override { return false; }
  void finish_call() override { attachment_->finish_call(); }
  void start_leaving() override { attachment_->start_leaving(); }

 private:
  mpi::Communicator ranks_;
  std::unique_ptr<AttachedEngine> attachment_;
};

}  // namespace

std::unique_ptr<Connection> attach(Connection::ConnectArguments connect_arguments,
                                   const std::string& configuration_path) {
  return std::make_unique<AttachedConnection>(std::move(connect_arguments), configuration_path);
}

}  // namespace sluice::internal::client
