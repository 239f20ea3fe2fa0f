#include "protocol/platform/os/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace sluice::internal::os {

Doorbell& Doorbell::at(std::byte* memory) { return *reinterpret_cast<Doorbell*>(memory); }

void Doorbell::ring() {
  if (state_.exchange(rung) == asleep) syscall(SYS_futex, &state_, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

bool Doorbell::sleep(Duration longest) {
  std::uint32_t expected = quiet;
  if (state_.compare_exchange_strong(expected, asleep)) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
    const timespec timeout{seconds.count(), (longest - seconds).count()};
    syscall(SYS_futex, &state_, FUTEX_WAIT, asleep, &timeout, nullptr, 0);
  }
  return state_.exchange(quiet) == rung;
}

Duration backoff(Duration idle, Duration longest) {
  return std::min(std::max<Duration>(idle / 4, std::chrono::microseconds(20)), longest);
}

}  // namespace sluice::internal::os
