// The subcommands that need MPI and the file libraries.
#include "daemon/cli/commands.hpp"

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "daemon/runtime/loop/serving.hpp"
#include "daemon/storage/disk/recovery.hpp"
#include "protocol/platform/mpi/launch.hpp"
#include "protocol/platform/os/watchdog.hpp"

namespace sluice::internal::daemon {
namespace {

int serve_command(const ConfigFlags& config, const std::string& trace_path) {
  // UCX's cross-memory attach aborts the reader when the process that it reads from has died.
  setenv("UCX_TLS", "^cma", 0);  // NOLINT(concurrency-mt-unsafe): there is one thread yet.
  // Otherwise UCX keeps a record of every unmapping, such as that of each closed file, until memory is next
  // registered.
  setenv("UCX_RCACHE_MAX_UNRELEASED", "16M", 0);  // NOLINT(concurrency-mt-unsafe)
  // An input file that is merely still open must not keep its owner from writing it.
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);  // NOLINT(concurrency-mt-unsafe)
  mpi::start(MPI_THREAD_FUNNELED);
  // A second signal that comes after the daemon has ended must not turn the exit into a failure.
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, SIG_IGN);
  const auto failure = attempt([&] { run_daemon({config.file, config.assignments}, trace_path, false); });
  if (failure && mpi::is_first_in_launch()) std::cerr << "sluice: " + failure->message + '\n';
  os::Watchdog watchdog;
  const os::Watchdog::Guard guard(watchdog, std::chrono::seconds(60),
                                  "MPI_Finalize; every file had been closed");
  mpi::finish();
  return failure ? 1 : 0;
}

int recover_command(const std::vector<std::string>& partials) {
  mpi::start(MPI_THREAD_SINGLE);
  int status = 0;
  for (const std::string& partial : partials) {
    const auto self = mpi::Communicator::duplicate(MPI_COMM_SELF, std::chrono::minutes(1), "MPI");
    if (const auto failure = attempt([&] { std::cout << recover(self, partial) << '\n'; })) {
      std::cerr << "sluice: cannot recover " << quote(partial) << ": " << failure->message << '\n';
      status = 1;
    }
  }
  mpi::finish();
  return status;
}

}  // namespace
}  // namespace sluice::internal::daemon

extern "C" const sluice::internal::daemon::EngineCommands* sluice_commands() {
  using namespace sluice::internal;
  using namespace sluice::internal::daemon;
  static const EngineCommands commands{SLUICE_VERSION, serve_command, recover_command};
  return &commands;
}
