#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace sluice::internal::daemon {

/// A thread that stands in for the loop while that is held up in one long call. It makes no MPI call.
class StatusThread {
 public:
  explicit StatusThread(std::function<void()> task) : task_(std::move(task)), thread_([this] { run(); }) {}
  StatusThread(const StatusThread&) = delete;
  StatusThread& operator=(const StatusThread&) = delete;
  ~StatusThread();

  /// Runs `call`, which must touch nothing that the duty does. If it takes long, the duty is done meanwhile.
  template <class Call>
  auto run_blocking(const Call& call) {
    const BusyScope busy(*this);
    return call();
  }

 private:
  class BusyScope {
   public:
    explicit BusyScope(StatusThread& status_thread);
    BusyScope(const BusyScope&) = delete;
    BusyScope& operator=(const BusyScope&) = delete;
    ~BusyScope();

   private:
    StatusThread& status_thread_;
  };

  void run();

  std::function<void()> task_;
  std::mutex mutex_;
  std::condition_variable wake_up_;
  std::int64_t calls_ = 0;
  bool is_in_call_ = false;
  bool is_sleeping_ = false;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace sluice::internal::daemon
