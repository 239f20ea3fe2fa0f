#include "client/api/launch_daemon.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "protocol/platform/os/doorbell.hpp"
#include "protocol/platform/os/identity.hpp"
#include "protocol/platform/os/shared_memory.hpp"

namespace sluice::internal::client {
namespace {

/// Slurm's SIGKILL follows its SIGTERM after 30 s by default.
constexpr int most_delay_ms = 25'000;

struct DaemonRank {
  os::SharedMemory memory;
  pid_t process = 0;

  [[nodiscard]] bool has_finished() const { return os::Doorbell::at(memory.bytes().data()).is_closed(); }
};

std::atomic<const DaemonRank*> daemon_rank = nullptr;
std::atomic<pid_t> delayed_process = 0;  ///< A forked child inherits the handler, but has no files.

void terminate_after_daemon(int number) {
  const DaemonRank* const rank = daemon_rank;
  const auto is_over = [&] {
    return rank != nullptr && (rank->has_finished() || os::has_ended(rank->process));
  };
  if (delayed_process == getpid() && !is_over()) {
    if (rank != nullptr) kill(rank->process, SIGTERM);
    for (int waited_ms = 0; waited_ms < most_delay_ms && !is_over(); waited_ms += 20) poll(nullptr, 0, 20);
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void delay_termination() {
  struct sigaction action{};
  if (sigaction(SIGTERM, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  delayed_process = getpid();
  action.sa_handler = terminate_after_daemon;
  sigaction(SIGTERM, &action, nullptr);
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
