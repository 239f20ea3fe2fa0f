#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace sluice::internal::daemon {

/// A thread that answers status queries while the main loop is blocked in one long call. It makes no MPI
/// call.
class StatusThread {
 public:
  explicit StatusThread(std::function<void()> task) : task_(std::move(task)), thread_([this] { run(); }) {}
  StatusThread(const StatusThread&) = delete;
  StatusThread& operator=(const StatusThread&) = delete;
  ~StatusThread();

  /// Runs `call`, which must not touch anything that the task uses. If the call takes long, the thread runs
  /// the task repeatedly in the meantime.
  template <class Call>
  auto run_blocking(const Call& call) {
    const BusyScope busy(*this);
    return call();
  }

 private:
  /// Marks the main loop as busy for as long as it exists.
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
