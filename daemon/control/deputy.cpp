#include "daemon/control/deputy.hpp"

#include <utility>

namespace sluice::daemon {

Deputy::~Deputy() {
  {
    const std::scoped_lock lock(mutex_);
    is_dismissed_ = true;
  }
  news_.notify_one();
  thread_.join();
}

Deputy::Shift::Shift(Deputy& deputy) : deputy_(deputy) {
  const std::scoped_lock lock(deputy.mutex_);
  ++deputy.shifts_;
  deputy.is_on_shift_ = true;
  if (std::exchange(deputy.is_parked_, false)) deputy.news_.notify_one();
}

Deputy::Shift::~Shift() {
  const std::scoped_lock lock(deputy_.mutex_);
  deputy_.is_on_shift_ = false;
}

/// While shifts come thick and fast it looks every 10 ms, since waking it for each would cost more.
void Deputy::run() {
  std::unique_lock lock(mutex_);
  while (!is_dismissed_) {
    const std::int64_t seen = shifts_;
    news_.wait_for(lock, std::chrono::milliseconds(10), [this] { return is_dismissed_; });
    if (shifts_ != seen) continue;
    if (is_on_shift_) duty_();
    is_parked_ = !is_on_shift_;
    news_.wait(lock, [this] { return !is_parked_ || is_dismissed_; });
  }
}

}  // namespace sluice::daemon
