// The commands that need no mpiexec.
#include <iostream>

#include "config/load.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/file/recovery.hpp"
#include "protocol/control_line.hpp"
#include "protocol/mpi/launch.hpp"

namespace sluice::daemon {
namespace {

config::Settings settings_of(const ConfigFlags& flags) {
  return config::load(config::Sources::read(flags.file, flags.assignments));
}

}  // namespace

int check(const ConfigFlags& config, const SampleFlags& sample) {
  const std::string meaning = config::explain(
      settings_of(config), {sample.context, parse_calendar(sample.calendar), parse_date(sample.start)});
  std::cout << printable(config.file) << " is valid.\n" << meaning;
  return 0;
}

int stop(const ConfigFlags& config, const std::string& contact_path) {
  const std::string path = contact_path.empty() ? settings_of(config).server.contact : contact_path;
  const auto failure = attempt([&] {
    const Contact contact = read_contact(path);
    const Time deadline = now() + std::chrono::seconds(10);
    ControlLine line(contact.control, contact.token, deadline);
    // First a sign of life, from a daemon that may be stopping already. Then draining takes as long as it
    // takes.
    const Answer answer = line.ask(Knock{}, deadline);
    const auto* refusal = std::get_if<Failure>(&answer);
    if (refusal != nullptr && refusal->code != Code::stopped) throw Error(*refusal);
    expect<Stopped>(line.ask(Stop{}, Time::max()));
  });
  if (failure)
    throw Error(failure->code, "cannot stop the daemon of the contact file ", quote(path), ": ",
                failure->message);
  std::cout << "The daemon has closed its files and stopped.\n";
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
