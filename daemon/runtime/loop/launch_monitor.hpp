#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "protocol/platform/mpi/launch.hpp"

namespace sluice::internal::daemon {

/// Notices the death of a process of this launch on this host. Most launchers then end all the others, but
/// srun leaves them running by default, and MPI reports nothing.
///
/// It has a thread of its own, because the main thread may be in a collective call with the dead rank.
class LaunchMonitor {
 public:
  using Neighbour = mpi::Launch::Neighbour;

  explicit LaunchMonitor(std::vector<Neighbour> neighbours);
  LaunchMonitor(const LaunchMonitor&) = delete;
  LaunchMonitor& operator=(const LaunchMonitor&) = delete;
  ~LaunchMonitor();

  /// Returns a process that has ended. A daemon rank comes before a model's.
  std::optional<Neighbour> ended();
  /// If one of these daemon ranks dies, and `ended` is not called soon after, the monitor ends this process.
  void depend_on(std::vector<int> daemon_ranks);

 private:
  void run();

  std::vector<Neighbour> neighbours_;
  std::mutex mutex_;
  std::condition_variable stop_signal_;
  std::vector<int> partners_;
  std::optional<Neighbour> ended_;
  int unheeded_checks_ = 0;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace sluice::internal::daemon
