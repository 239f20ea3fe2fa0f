#include "daemon/runtime/loop/launch_monitor.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "protocol/platform/os/identity.hpp"

namespace sluice::internal::daemon {

LaunchMonitor::LaunchMonitor(std::vector<Neighbour> neighbours)
    : neighbours_(std::move(neighbours)), thread_([this] { run(); }) {}

LaunchMonitor::~LaunchMonitor() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
  }
  stop_signal_.notify_one();
  thread_.join();
}

std::optional<LaunchMonitor::Neighbour> LaunchMonitor::ended() {
  const std::scoped_lock lock(mutex_);
  unheeded_checks_ = 0;
  return ended_;
}

void LaunchMonitor::depend_on(std::vector<int> daemon_ranks) {
  const std::scoped_lock lock(mutex_);
  partners_ = std::move(daemon_ranks);
}

void LaunchMonitor::run() {
  std::optional<Neighbour> found;
  std::unique_lock lock(mutex_);
  while (!stop_signal_.wait_for(lock, std::chrono::milliseconds(500), [this] { return is_stopped_; })) {
    // An end is reported one check late, so that the main thread first learns whether it was a normal one.
    ended_ = found;
    for (const Neighbour& each : neighbours_) {
      if (!os::has_ended(each.process)) continue;
      if (!found || (each.daemon_rank && !found->daemon_rank)) found = each;
      if (std::ranges::count(partners_, each.daemon_rank) == 0 || ++unheeded_checks_ < 5) continue;
      std::fputs(cat("sluice: daemon rank ", each.daemon_rank.value(),
                     " has died, and another that was waiting for it ends too\n")
                     .c_str(),
                 stderr);
      std::_Exit(EXIT_FAILURE);
    }
  }
}

}  // namespace sluice::internal::daemon
