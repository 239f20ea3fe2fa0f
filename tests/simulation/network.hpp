#pragma once

#include <algorithm>
#include <deque>

#include "protocol/channel/channel.hpp"
#include "tests/simulation/random.hpp"

namespace sluice::internal::simulation {
/// The simulation's clock, random numbers and network delays.
struct NetworkConditions {
  Random random;
  Time time{};
  std::int64_t longest_delay_us = 0;

  /// Returns a random time at which a message that is sent now arrives.
  Time soon() {
    const std::int64_t longest_us = random.one_in(30) ? 30 * longest_delay_us : longest_delay_us;
    return time + std::chrono::microseconds(random.between(0, longest_us));
  }
};

/// Delivers items in order, each after its own delay. There is no order between different queues.
template <class Item>
class Queue {
 public:
  void push(NetworkConditions& network, Item item) {
    items_.push_back({network.soon(), std::move(item)});
    due_at_ = items_.front().first;
  }
  [[nodiscard]] bool has_due(const NetworkConditions& network) const { return due_at_ <= network.time; }
  [[nodiscard]] const Item& next() const { return items_.front().second; }
  [[nodiscard]] bool is_empty() const { return items_.empty(); }

  std::optional<Item> pop(const NetworkConditions& network) {
    if (!has_due(network)) return std::nullopt;
    std::optional<Item> item = std::move(items_.front().second);
    items_.pop_front();
    due_at_ = items_.empty() ? Time::max() : items_.front().first;
    return item;
  }

 private:
  std::deque<std::pair<Time, Item>> items_;
  Time due_at_ = Time::max();  ///< When the first item arrives.
};

/// The simulated connection between one client rank and its front.
struct Wire {
  NetworkConditions& network;
  bool pushes = false;
  bool has_thread = true;
  std::span<std::byte> staging{};
  bool is_cut = false;  ///< The client is dead, so its payload no longer moves.
  Queue<Bytes> requests{};
  /// Each reply waits until that many bytes have been delivered.
  Queue<std::pair<std::int64_t, Bytes>> replies{};
  Queue<std::span<const std::byte>> offers{};
  std::deque<std::span<std::byte>> fetches{};
  Queue<std::pair<std::int64_t, std::span<const std::byte>>> deliveries{};
  std::int64_t sent_bytes = 0;
  std::int64_t delivered_bytes = 0;
  std::int64_t bytes_seen_delivered = 0;  ///< What the front has last been told of `delivered_bytes`.

  /// Whether the front would find something new if it polled now.
  [[nodiscard]] bool has_news_for_front() const {
    return requests.has_due(network) || bytes_seen_delivered != delivered_bytes ||
           (!is_cut &&
            ((offers.has_due(network) && !fetches.empty()) || (has_thread && deliveries.has_due(network))));
  }
};

/// One end of a Wire.
class WireEnd final : public Channel {
 public:
  /// `sleep` is set only for the client's end.
  WireEnd(Wire& wire, std::function<void()> sleep) : wire_(wire), sleep_(std::move(sleep)) {}

  void send(Bytes message) override {
    if (sleep_) return wire_.requests.push(wire_.network, std::move(message));
    wire_.replies.push(wire_.network, {wire_.sent_bytes, std::move(message)});
  }
  std::optional<Bytes> receive() override {
    if (!sleep_) return wire_.requests.pop(wire_.network);
    move_deliveries();
    if (!wire_.replies.has_due(wire_.network) || wire_.replies.next().first > wire_.delivered_bytes)
      return std::nullopt;
    return wire_.replies.pop(wire_.network).value().second;
  }
  void deliver(std::int64_t offset, std::span<const std::byte> payload) override {
    wire_.deliveries.push(wire_.network, {offset, payload});
    wire_.sent_bytes += std::ssize(payload);
  }
  [[nodiscard]] bool delivers_in_background() const override { return !wire_.pushes || wire_.has_thread; }
  void offer(std::span<const std::byte> payload) override {
    if (wire_.pushes) wire_.offers.push(wire_.network, payload);
  }
  void fetch(std::span<std::byte> destination) override { wire_.fetches.push_back(destination); }
  void discard_offers() override {
    while (wire_.fetches.empty() && wire_.offers.pop(wire_.network)) {
    }
  }

  Backlog progress() override {
    // The bytes are read only now, as MPI would read them, so the test notices if a staging buffer is reused
    // too early.
    for (; !sleep_ && !wire_.is_cut && !wire_.fetches.empty(); wire_.fetches.pop_front()) {
      const auto payload = wire_.offers.pop(wire_.network);
      if (!payload) break;
      expect_that(payload->size() == wire_.fetches.front().size(), "a fetch does not match its offer");
      std::ranges::copy(*payload, wire_.fetches.front().begin());
    }
    if (wire_.has_thread) move_deliveries();
    if (!sleep_) wire_.bytes_seen_delivered = wire_.delivered_bytes;
    return {.sending = sleep_ && !wire_.offers.is_empty(),
            .fetching = std::ssize(wire_.fetches),
            .delivered_bytes = wire_.delivered_bytes};
  }
  void sleep(Duration /*idle*/) override { sleep_(); }

 private:
  void move_deliveries() {
    while (const auto delivery = wire_.is_cut ? std::nullopt : wire_.deliveries.pop(wire_.network)) {
      const auto [offset, payload] = *delivery;
      expect_that(Extent{offset, std::ssize(payload)}.lies_within(std::ssize(wire_.staging)),
                  "a delivery is beyond client.buffer");
      std::ranges::copy(payload, wire_.staging.begin() + offset);
      wire_.delivered_bytes += std::ssize(payload);
    }
  }

  Wire& wire_;
  std::function<void()> sleep_;
};

}  // namespace sluice::internal::simulation
