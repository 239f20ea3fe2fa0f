#pragma once

#include <deque>

#include "client/context/tickets.hpp"
#include "protocol/base/basics.hpp"

namespace sluice::internal::client {

/// A rank's unanswered requests, oldest first. The daemon keeps each of them in memory until it has answered
/// it, so their total size is limited.
class RequestWindow {
 public:
  struct Entry {
    std::int64_t message_bytes = 0;
    std::vector<Extent> held{};  ///< The staging space that its answer frees.
    std::optional<Ticket> ticket{};
    bool ends_output = false;  ///< See CallKind.
  };

  explicit RequestWindow(std::int64_t size_bytes) : size_bytes_(size_bytes) {}

  /// A request of any size fits an empty window.
  [[nodiscard]] bool fits(const Entry& entry) const {
    return is_empty() || used_bytes_ + cost_of(entry) <= size_bytes_;
  }
  [[nodiscard]] bool is_empty() const { return entries_.empty(); }

  void push(Entry entry) {
    used_bytes_ += cost_of(entry);
    entries_.push_back(std::move(entry));
  }

  /// Takes out the oldest request, which the daemon has just answered.
  Entry pop() {
    if (is_empty()) throw Error(Code::internal, "it answered a request that was never made");
    Entry oldest = std::move(entries_.front());
    entries_.pop_front();
    used_bytes_ -= cost_of(oldest);
    return oldest;
  }

 private:
  /// The daemon spends about 512 bytes on a request, beyond its encoding.
  static std::int64_t cost_of(const Entry& entry) { return entry.message_bytes + 512; }

  std::int64_t size_bytes_;
  std::int64_t used_bytes_ = 0;
  std::deque<Entry> entries_;
};

}  // namespace sluice::internal::client
