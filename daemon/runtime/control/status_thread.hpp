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
  auto cover(const Call& call) {
    const Shift shift(*this);
    return call();
  }

 private:
  class Shift {
   public:
    explicit Shift(StatusThread& status_thread);
    Shift(const Shift&) = delete;
    Shift& operator=(const Shift&) = delete;
    ~Shift();

   private:
    StatusThread& status_thread_;
  };

  void run();

  std::function<void()> task_;
  std::mutex mutex_;
  std::condition_variable has_message_;
  std::int64_t shifts_ = 0;
  bool is_on_shift_ = false;
  bool is_parked_ = false;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace sluice::internal::daemon
