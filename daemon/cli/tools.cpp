// The commands that need neither mpiexec nor a daemon.
#include <iostream>

#include "config/load.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/file/recovery.hpp"
#include "protocol/mpi/launch.hpp"

namespace sluice::daemon {

int check(const ConfigFlags& config, const SampleFlags& sample) {
  const std::string meaning =
      config::explain(config::load(config::Sources::read(config.file, config.assignments)),
                      {sample.context, parse_calendar(sample.calendar), parse_date(sample.start)});
  std::cout << printable(config.file) << " is valid.\n" << meaning;
  return 0;
}

int recover(const std::vector<std::string>& partials) {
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

}  // namespace sluice::daemon
