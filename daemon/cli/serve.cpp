#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "config/load.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/loop/server.hpp"
#include "protocol/wire.hpp"

namespace sluice::daemon {
namespace {

using namespace std::chrono_literals;

std::atomic<int> stop_signal = 0;

void prepare_process() {
  for (const int number : {SIGTERM, SIGINT}) {
    std::signal(number, [](int received) { stop_signal = received; });
  }
  // Both must fail one write, and not end the daemon.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  // A front holds two descriptors for each client.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // PnetCDF allocates a buffer for every write. Were each given back to the kernel, it would be faulted in
  // anew.
  mallopt(M_MMAP_THRESHOLD, 16 * mib);  // NOLINT(concurrency-mt-unsafe): there is one thread yet.
  mallopt(M_TRIM_THRESHOLD, 32 * mib);  // NOLINT(concurrency-mt-unsafe)
}

/// The first rank alone reads the file, so all have the same settings.
config::Settings load_settings(const mpi::Communicator& ranks, const ConfigFlags& flags) {
  Bytes sources;
  ranks.together([&] {
    if (ranks.rank() == 0) sources = encode(config::Sources::read(flags.file, flags.assignments));
  });
  return config::load(decode<config::Sources>(ranks.broadcast(std::move(sources), 0)));
}

/// Ends the whole launch, since the others would wait for this rank.
[[noreturn]] void die(const std::string& message) {
  if (!message.empty()) std::cerr << "sluice: " + message + '\n' << std::flush;
  std::this_thread::sleep_for(message.empty() ? 5s : 100ms);  // So that mpiexec passes the message on first.
  mpi::abort_launch(1);
}

}  // namespace

int serve(const ConfigFlags& config, const std::string& trace_path) {
  // UCX's cross-memory attach aborts the reader when the process that it reads from has died.
  setenv("UCX_TLS", "^cma", 0);  // NOLINT(concurrency-mt-unsafe): there is one thread yet.
  // An input that is merely still open must not lock its owner out.
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);  // NOLINT(concurrency-mt-unsafe)
  mpi::start(MPI_THREAD_FUNNELED);
  mpi::return_all_errors();
  prepare_process();
  os::Watchdog watchdog;
  int status = 0;
  try {
    const auto launch = mpi::Launch::survey(true, ClientDefaults{}.timeout);
    std::optional<Server> server;
    if (const auto failure = attempt(
            [&] { server.emplace(launch, load_settings(launch.program, config), trace_path, watchdog); })) {
      const bool speaks = launch.program.rank() == 0;
      if (launch.has_clients) die(speaks ? failure->message : "");
      if (speaks) std::cerr << "sluice: " + failure->message + '\n';
      status = 1;
    }
    try {
      if (server) server->run(stop_signal);
    } catch (const std::exception& error) {
      die(cat("rank ", launch.program.rank(), " cannot go on: ", error.what()));
    }
  } catch (const std::exception& error) {
    die(error.what());
  }
  const os::Watchdog::Guard guard(watchdog, 60s, "MPI_Finalize; every file had been closed");
  mpi::finish();
  return status;
}

}  // namespace sluice::daemon
