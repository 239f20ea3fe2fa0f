#pragma once

#include <atomic>

#include "protocol/base/basics.hpp"

namespace sluice::internal::os {

/// Lets one process sleep until any other has work for it. It lives in shared memory, and all zeros is a
/// valid state. A ring is remembered until the next sleep, so none is lost.
class Doorbell {
 public:
  static Doorbell& at(std::byte* memory);

  void ring();
  /// Sleeps for at most `longest`, and returns whether the doorbell was rung.
  bool sleep(Duration longest);
  /// The owner closes it when it has finished its work.
  void close() { is_closed_ = true; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }

 private:
  enum State : std::uint32_t { quiet, rung, asleep };  // NOLINT(performance-enum-size): a futex has 32 bits.
  std::atomic<std::uint32_t> state_;
  std::atomic<bool> is_closed_;
};

/// Returns how long to sleep between polls of something that cannot wake this process. It is a fraction of
/// the `idle` time so far, so the added delay stays in proportion and a long wait costs almost no CPU time.
Duration backoff(Duration idle, Duration longest);

}  // namespace sluice::internal::os
