#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "protocol/base/basics.hpp"

namespace sluice::internal::os {

/// Ends the process, with a message, when a call into MPI or the file system does not return.
class Watchdog {
  struct Watch {
    Duration limit;
    std::string activity;
    Duration elapsed;
  };

 public:
  static constexpr int exit_status = 70;

  /// The watchdog is armed for as long as this lives.
  class [[nodiscard]] Guard {
   public:
    /// `activity` completes "gave up after 5 min of ...".
    Guard(Watchdog& watchdog, Duration limit, std::string activity);
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard();

   private:
    Watchdog& watchdog_;
    std::optional<Watch> outer_;  ///< Guards may nest.
  };

  Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  void check_deadlines();

  std::mutex mutex_;
  std::condition_variable stop_signal_;
  bool is_stopped_ = false;
  std::optional<Watch> watch_;
  std::thread thread_;
};

}  // namespace sluice::internal::os
