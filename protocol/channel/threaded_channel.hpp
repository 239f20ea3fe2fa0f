#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <variant>

#include "protocol/base/error.hpp"
#include "protocol/channel/channel.hpp"

namespace sluice::internal {

/// Adds a progress thread to the client's end of a channel that moves data only while it is being called. The
/// model's thread only queues its sends, so it never waits for a transfer. The progress thread sleeps while
/// nothing is pending.
class ThreadedChannel final : public Channel {
 public:
  explicit ThreadedChannel(std::unique_ptr<Channel> inner);
  ThreadedChannel(const ThreadedChannel&) = delete;
  ThreadedChannel& operator=(const ThreadedChannel&) = delete;
  ~ThreadedChannel() override;

  void send(Bytes message) override;
  std::optional<Bytes> receive() override;
  void offer(std::span<const std::byte> payload) override;
  void fetch(std::span<std::byte> /*buffer*/) override {}
  void discard_offers() override {}
  void expect_deliveries(bool expects) override;
  Backlog progress() override;
  void sleep(Duration idle) override;

 private:
  using Outgoing = std::variant<Bytes, std::span<const std::byte>>;

  void run();
  Backlog drive(std::deque<Outgoing> outgoing, std::deque<Bytes>& received);

  /// The progress thread uses it while `is_driving_` is set, and the model's thread at other times.
  std::unique_ptr<Channel> inner_;

  std::mutex mutex_;
  std::condition_variable for_thread_;
  std::condition_variable for_model_;
  std::deque<Outgoing> outgoing_;
  std::deque<Bytes> received_;
  bool is_driving_ = false;
  bool expects_deliveries_ = false;
  bool is_closing_ = false;
  std::optional<Failure> failure_;
  std::thread thread_;
};

}  // namespace sluice::internal
