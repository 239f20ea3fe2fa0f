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
  /// Whether it was rung before `longest` had passed.
  bool sleep(Duration longest);

 private:
  enum State : std::uint32_t { quiet, rung, asleep };  // NOLINT(performance-enum-size): a futex has 32 bits.
  std::atomic<std::uint32_t> state_;
};

/// How long to sleep between polls of something that cannot wake us: a fraction of the time for which
/// nothing has happened, so that the delay stays in proportion and a long wait costs no CPU.
Duration backoff(Duration idle, Duration longest);

}  // namespace sluice::internal::os
