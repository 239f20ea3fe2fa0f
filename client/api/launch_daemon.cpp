#include "client/api/launch_daemon.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>
#include <utility>

#include "protocol/platform/mpi/launch.hpp"
#include "protocol/platform/os/doorbell.hpp"
#include "protocol/platform/os/identity.hpp"
#include "protocol/platform/os/shared_memory.hpp"
#include "protocol/platform/os/signals.hpp"

namespace sluice::internal::client {
namespace {

using namespace std::chrono_literals;

/// Slurm's SIGKILL follows its SIGTERM after 30 s by default.
constexpr auto most_delay = 25s;

struct DaemonRank {
  os::SharedMemory memory;
  pid_t process = 0;

  [[nodiscard]] bool has_finished() const { return os::Doorbell::at(memory.bytes().data()).is_closed(); }
};

std::atomic<const DaemonRank*> daemon_rank = nullptr;
std::atomic<pid_t> delayed_process = 0;  ///< A forked child inherits the handler, but has no files.
std::atomic<bool> is_terminating = false;
os::Doorbell signal_bell;

void terminate_now() {
  std::signal(SIGTERM, SIG_DFL);
  kill(getpid(), SIGTERM);
}

void on_signal(int /*number*/) {
  if (delayed_process != getpid()) return terminate_now();
  is_terminating = true;
  signal_bell.ring();
}

/// This runs in a thread of its own. If the handler waited instead, it might hold a lock that a progress
/// thread needs, and MPI would not finish the sends of a model that has no such thread.
void terminate_after_daemon() {
  os::block_signals_in_this_thread();
  while (!is_terminating) signal_bell.sleep(std::chrono::hours(1));
  bool has_passed_on = false;
  for (const Time start = now(); now() - start < most_delay; std::this_thread::sleep_for(20ms)) {
    const DaemonRank* const rank = daemon_rank;  // The model may not have connected yet.
    if (rank == nullptr) continue;
    if (rank->has_finished() || os::has_ended(rank->process)) break;
    if (!std::exchange(has_passed_on, true)) kill(rank->process, SIGTERM);
  }
  terminate_now();
}

}  // namespace

void delay_termination() {
  struct sigaction action{};
  if (sigaction(SIGTERM, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  delayed_process = getpid();
  std::thread(terminate_after_daemon).detach();
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
}

void await_delayed_termination() {
  for (; is_terminating; std::this_thread::sleep_for(100us)) mpi::make_progress();
}

void watch_daemon_rank(const MemoryHandle& doorbell) {
  if (daemon_rank == nullptr)
    daemon_rank = new DaemonRank{os::SharedMemory::attach(doorbell), doorbell.process};
}

void stop_delaying_termination() { delayed_process = 0; }

bool has_daemon_rank_died(Duration patience) {
  const DaemonRank* const rank = daemon_rank;
  if (rank == nullptr || !os::has_ended(rank->process) || rank->has_finished()) return false;
  static const Time noticed = now();
  return now() - noticed > std::min<Duration>(patience, std::chrono::seconds(20));
}

}  // namespace sluice::internal::client
