#include "daemon/runtime/loop/serving.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <cfenv>
#include <csignal>
#include <iostream>
#include <thread>

#include "daemon/runtime/loop/server.hpp"
#include "protocol/platform/mpi/ucx_leaks.hpp"

namespace sluice::internal::daemon {
namespace {

using namespace std::chrono_literals;

std::atomic<int> stop_signal = 0;

/// Installs the daemon's signal handlers, and restores the earlier ones when destroyed.
class Signals {
 public:
  Signals() {
    stop_signal = 0;
    for (const int number : {SIGTERM, SIGINT})
      before_[number] = std::signal(number, [](int received) { stop_signal = received; });
    // These two signals should only fail one write, and not end the daemon.
    for (const int number : {SIGXFSZ, SIGPIPE}) before_[number] = std::signal(number, SIG_IGN);
  }
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals() {
    for (const auto& [number, handler] : before_) std::signal(number, handler);
  }

 private:
  std::map<int, void (*)(int)> before_;
};

void tune_process() {
  // A front holds up to four descriptors for each client.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // PnetCDF allocates a buffer for every write. If each were returned to the kernel, the next would cause
  // page faults again.
  mallopt(M_MMAP_THRESHOLD, 16 * mib);  // NOLINT(concurrency-mt-unsafe): ours is the only thread yet.
  mallopt(M_TRIM_THRESHOLD, 32 * mib);  // NOLINT(concurrency-mt-unsafe)
  std::fesetenv(FE_DFL_ENV);  // A library that was linked with fast math may have turned on flush-to-zero.
  mpi::avoid_datatype_leak_from_the_start();
}

/// Ends the whole launch, because the other ranks would otherwise wait for this one.
[[noreturn]] void die(const std::string& message) {
  if (!message.empty()) std::cerr << "sluice: " + message + '\n' << std::flush;
  // This lets mpiexec pass the message on first.
  std::this_thread::sleep_for(message.empty() ? 5s : 100ms);
  mpi::abort_launch(1);
}

}  // namespace

void run_daemon(const ConfigSource& source, const std::string& trace_path, bool is_embedded) {
  mpi::return_all_errors();
  tune_process();
  const Signals signals;
  os::Watchdog watchdog;
  std::optional<Failure> failure;
  std::string who;
  try {
    const auto launch = mpi::Launch::discover(true, ClientDefaults{}.timeout);
    who = cat("rank ", launch.program.rank(), " cannot go on: ");
    std::optional<Server> server;
    failure = attempt([&] { server.emplace(launch, source, trace_path, watchdog); });
    if (failure && !is_embedded && launch.has_clients)
      die(launch.program.rank() == 0 ? failure->message : "");
    failure = attempt([&] { launch.check_daemon_started(failure); });
    // After a failure, the server must not be destroyed, because that takes collective calls.
    if (const auto fatal = attempt([&] {
          if (!failure) failure = server.value().run(stop_signal);
        }))
      die(who + fatal->message);
    if (!failure && !launch.has_clients && !is_embedded && server.value().is_mpi_blocked()) {
      server.reset();
      std::cerr
          << "sluice: every file is closed. MPI cannot finalize after a client's death, so it is aborted\n";
      std::this_thread::sleep_for(100ms);
      mpi::abort_launch(EXIT_SUCCESS);
    }
  } catch (const std::exception& error) {
    die(who + error.what());
  }
  raise_if(failure);
}

}  // namespace sluice::internal::daemon
