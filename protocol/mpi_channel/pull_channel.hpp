#pragma once

#include <array>
#include <memory>

#include "protocol/mpi_channel/push_channel.hpp"
#include "protocol/platform/mpi/window.hpp"

/// A channel in which the front fetches from the client's memory through a one-sided MPI window. On a network
/// with RDMA, the client takes no part in that. What the front sends travels as in the push channel.
///
/// The client writes its messages, and the locations of its payloads, into one of two outboxes. Each outbox
/// starts with a word that holds its fill level, which the front polls. A full outbox ends with a marker that
/// holds the address of the other one. The front's receipts say when an outbox is free again, and only then
/// may the client replace it with a larger one.
namespace sluice::internal::pull {

/// Tells the client how much the front has consumed so far.
struct Receipt {
  std::int64_t outboxes = 0;  ///< The number of outboxes that it has read to their end.
  std::int64_t entries = 0;   ///< The number of messages received, and of offers fetched or discarded.
};

/// The client's end, which writes into the outboxes.
class ClientEnd final : public Channel {
 public:
  /// `intercomm` and `window` must outlive the channel. `front` is a rank in `intercomm`.
  ClientEnd(const mpi::Communicator& intercomm, int front, const mpi::Window& window,
            std::span<std::byte> staging);
  ClientEnd(const ClientEnd&) = delete;
  ClientEnd& operator=(const ClientEnd&) = delete;
  ~ClientEnd() override;

  void send(Bytes message) override;
  std::optional<Bytes> receive() override { return replies_.receive(); }
  void offer(std::span<const std::byte> payload) override;
  void fetch(std::span<std::byte> /*buffer*/) override {}
  void discard_offers() override {}
  [[nodiscard]] bool delivers_in_background() const override { return false; }
  Backlog progress() override;
  void sleep(Duration idle) override;

 private:
  Bytes& outbox() { return outboxes_.at(ended_outboxes_ % 2); }
  bool switch_outbox(std::int64_t entry_bytes);
  void write_unsent();

  const mpi::Window& window_;
  int front_;
  std::span<std::byte> staging_;
  PushChannel replies_;
  mpi::Mailbox handshake_;
  std::array<Bytes, 2> outboxes_;
  std::int64_t ended_outboxes_ = 0;
  std::int64_t used_bytes_ = 0;
  std::int64_t attached_bytes_ = 0;  ///< How much of the staging buffer is attached to the window.
  std::deque<Bytes> unsent_;
  std::int64_t entries_ = 0;
  Receipt receipt_;
  Time last_movement_;
};

/// The front's end, which polls the client's outboxes and fetches its payloads.
class FrontEnd final : public Channel {
 public:
  /// `intercomm` and `window` must outlive the channel. `client` is a rank in `intercomm`. `is_alive` is
  /// called before each access to the client's outboxes, because MPI may never recover from a request to a
  /// dead rank.
  FrontEnd(const mpi::Communicator& intercomm, int client, const mpi::Window& window,
           std::function<bool()> is_alive);
  FrontEnd(const FrontEnd&) = delete;
  FrontEnd& operator=(const FrontEnd&) = delete;
  ~FrontEnd() override;

  void send(Bytes message) override { replies_.send(std::move(message)); }
  std::optional<Bytes> receive() override;
  void offer(std::span<const std::byte> /*payload*/) override {}
  void fetch(std::span<std::byte> buffer) override;
  void discard_offers() override;
  void deliver(std::int64_t offset, std::span<const std::byte> payload) override {
    replies_.deliver(offset, payload);
  }
  Backlog progress() override;
  void sleep(Duration /*idle*/) override {}

 private:
  enum class Stage : std::uint8_t { unopened, idle, polling, getting };
  struct Part {
    mpi::Request request;
    bool ends_offer = false;
  };

  bool advance();
  void unpack();
  void send_receipt();

  const mpi::Window& window_;
  int client_;
  std::function<bool()> is_alive_;
  PushChannel replies_;
  mpi::Mailbox handshake_;

  int target_ = 0;  ///< The client's rank in the window.
  std::int64_t staging_address_ = 0;
  std::int64_t outbox_address_ = 0;
  std::int64_t taken_bytes_ = 0;  ///< How much of the current outbox has been read.
  Stage stage_ = Stage::unopened;
  mpi::Request request_;
  std::unique_ptr<std::int64_t> fill_level_ = std::make_unique<std::int64_t>();
  Bytes fetched_;
  Time last_progress_;
  Time next_poll_;

  std::deque<Bytes> messages_;
  std::deque<Extent> offers_;
  std::deque<Part> fetches_;
  Receipt receipt_;
  bool needs_receipt_ = false;
};

}  // namespace sluice::internal::pull
