#include "daemon/runtime/control/status_thread.hpp"

#include <utility>

namespace sluice::internal::daemon {

StatusThread::~StatusThread() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
  }
  wake_up_.notify_one();
  thread_.join();
}

StatusThread::BusyScope::BusyScope(StatusThread& status_thread) : status_thread_(status_thread) {
  const std::scoped_lock lock(status_thread.mutex_);
  ++status_thread.calls_;
  status_thread.is_in_call_ = true;
  if (std::exchange(status_thread.is_sleeping_, false)) status_thread.wake_up_.notify_one();
}

StatusThread::BusyScope::~BusyScope() {
  const std::scoped_lock lock(status_thread_.mutex_);
  status_thread_.is_in_call_ = false;
}

/// While calls follow each other quickly, the thread checks every 10 ms, because waking it for each call
/// would cost more.
void StatusThread::run() {
  std::unique_lock lock(mutex_);
  while (!is_stopped_) {
    const std::int64_t seen = calls_;
    wake_up_.wait_for(lock, std::chrono::milliseconds(10), [this] { return is_stopped_; });
    if (calls_ != seen) continue;
    if (is_in_call_) task_();
    is_sleeping_ = !is_in_call_;
    wake_up_.wait(lock, [this] { return !is_sleeping_ || is_stopped_; });
  }
}

}  // namespace sluice::internal::daemon
