#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace sluice::daemon {

/// A thread that stands in for the loop while that is held up in one long call. It makes no MPI call.
class Deputy {
 public:
  explicit Deputy(std::function<void()> duty) : duty_(std::move(duty)), thread_([this] { run(); }) {}
  Deputy(const Deputy&) = delete;
  Deputy& operator=(const Deputy&) = delete;
  ~Deputy();

  /// Runs `call`, which must touch nothing that the duty does. If it takes long, the duty is done meanwhile.
  template <class Call>
  auto cover(const Call& call) {
    const Shift shift(*this);
    return call();
  }

 private:
  class Shift {
   public:
    explicit Shift(Deputy& deputy);
    Shift(const Shift&) = delete;
    Shift& operator=(const Shift&) = delete;
    ~Shift();

   private:
    Deputy& deputy_;
  };

  void run();

  std::function<void()> duty_;
  std::mutex mutex_;
  std::condition_variable news_;
  std::int64_t shifts_ = 0;
  bool is_on_shift_ = false;
  bool is_parked_ = false;
  bool is_dismissed_ = false;
  std::thread thread_;
};

}  // namespace sluice::daemon
