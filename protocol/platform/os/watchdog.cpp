#include "protocol/platform/os/watchdog.hpp"

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "protocol/base/units.hpp"
#include "protocol/text/text.hpp"

namespace sluice::internal::os {

Watchdog::Guard::Guard(Watchdog& watchdog, Duration limit, std::string activity) : watchdog_(watchdog) {
  const std::scoped_lock lock(watchdog_.mutex_);
  outer_ = std::exchange(watchdog_.watch_, Watch{limit, std::move(activity), {}});
}

Watchdog::Guard::~Guard() {
  const std::scoped_lock lock(watchdog_.mutex_);
  watchdog_.watch_ = std::move(outer_);
}

Watchdog::Watchdog() : thread_([this] { check_deadlines(); }) {}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
  }
  stop_signal_.notify_one();
  thread_.join();
}

void Watchdog::check_deadlines() {
  // Counting ticks instead of reading the clock ignores any time for which the batch system suspended the
  // job.
  constexpr auto tick = std::chrono::milliseconds(250);
  std::unique_lock lock(mutex_);
  while (!stop_signal_.wait_for(lock, tick, [this] { return is_stopped_; })) {
    if (!watch_) continue;
    watch_->elapsed += tick;
    if (watch_->elapsed <= watch_->limit + tick) continue;
    const std::string message = cat("sluice: watchdog: gave up after ", format_duration(watch_->limit),
                                    " of ", watch_->activity, "; ending this process\n");
    std::fputs(message.c_str(), stderr);
    std::_Exit(exit_status);
  }
}

}  // namespace sluice::internal::os
