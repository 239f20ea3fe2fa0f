// Attached mode: the engine runs inside the model's own ranks.
#include "client/api/connection.hpp"
#include "protocol/embedding.hpp"
#include "protocol/os/engine_library.hpp"

namespace sluice::client {
namespace {

class AttachedConnection final : public Connection {
 public:
  AttachedConnection(Gathering gathering, const std::string& configuration_path) {
    gathering.ranks.together([&] {
      if (!gathering.hints.service.empty())
        throw Error(Code::invalid, "hint 'service': services need a daemon, and this context is attached");
      os::load_engine<Embedding>();
    });
    attachment_ = os::load_engine<Embedding>().attach(
        gathering.ranks, {gathering.name, configuration_path, gathering.hints.buffer_bytes});
    agree(gathering, attachment_->welcome());
    agreed().terms = attachment_->terms();
    agreed().is_attached = true;
    ranks_ = std::move(gathering.ranks);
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
  std::unique_ptr<Attachment> attachment_;
};

}  // namespace

std::unique_ptr<Connection> attach(Connection::Gathering gathering, const std::string& configuration_path) {
  return std::make_unique<AttachedConnection>(std::move(gathering), configuration_path);
}

}  // namespace sluice::client
