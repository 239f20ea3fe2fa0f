#include "daemon/runtime/control/status_thread.hpp"

#include <utility>

namespace sluice::internal::daemon {

StatusThread::~StatusThread() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
  }
  has_message_.notify_one();
  thread_.join();
}

StatusThread::Shift::Shift(StatusThread& status_thread) : status_thread_(status_thread) {
  const std::scoped_lock lock(status_thread.mutex_);
  ++status_thread.shifts_;
  status_thread.is_on_shift_ = true;
  if (std::exchange(status_thread.is_parked_, false)) status_thread.has_message_.notify_one();
}

StatusThread::Shift::~Shift() {
  const std::scoped_lock lock(status_thread_.mutex_);
  status_thread_.is_on_shift_ = false;
}

/// While shifts come thick and fast it looks every 10 ms, since waking it for each would cost more.
void StatusThread::run() {
  std::unique_lock lock(mutex_);
  while (!is_stopped_) {
    const std::int64_t seen = shifts_;
    has_message_.wait_for(lock, std::chrono::milliseconds(10), [this] { return is_stopped_; });
    if (shifts_ != seen) continue;
    if (is_on_shift_) task_();
    is_parked_ = !is_on_shift_;
    has_message_.wait(lock, [this] { return !is_parked_ || is_stopped_; });
  }
}

}  // namespace sluice::internal::daemon
