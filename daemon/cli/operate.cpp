// The commands that talk to a running daemon.
#include <unistd.h>

#include <array>
#include <iostream>
#include <thread>

#include "config/load.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/status_text.hpp"
#include "protocol/control_line.hpp"

namespace sluice::daemon {

using namespace protocol;

namespace {

constexpr auto answer_patience = std::chrono::seconds(10);

/// `purpose` completes "cannot ... the daemon".
template <class Talk>
void talk_to_daemon(const ConfigFlags& config, const std::string& contact_path, const std::string& purpose,
                    const Talk& talk) {
  const std::string path =
      contact_path.empty()
          ? config::load(config::Sources::read(config.file, config.assignments)).server.contact
          : contact_path;
  const auto failure = attempt([&] {
    const Contact contact = read_contact(path);
    ControlLine line(contact.control, contact.token, now() + answer_patience);
    talk(line);
  });
  if (failure)
    throw Error(failure->code, "cannot ", purpose, " the daemon of the contact file ", quote(path), ": ",
                failure->message);
}

std::string status_of(ControlLine& line) {
  return expect<Status>(line.ask(Query{}, now() + answer_patience)).json;
}

/// First a sign of life. Then closing the files takes as long as it takes.
void have_obeyed(ControlLine& line, const Question& question) {
  status_of(line);
  expect<Obeyed>(line.ask(question, Time::max()));
}

}  // namespace

int stop(const ConfigFlags& config, const std::string& contact_path) {
  talk_to_daemon(config, contact_path, "stop", [](ControlLine& line) { have_obeyed(line, Stop{}); });
  std::cout << "The daemon has closed its files and stopped.\n";
  return 0;
}

int command(const ConfigFlags& config, const std::string& contact_path, const Command& command) {
  constexpr std::array<std::pair<const char*, const char*>, 3> words{
      {{"pause", "is paused"}, {"resume", "goes on"}, {"end", "has ended, and its files are closed"}}};
  const auto [verb, result] = words.at(static_cast<std::size_t>(command.verb));
  talk_to_daemon(config, contact_path, cat(verb, " a context of"),
                 [&](ControlLine& line) { have_obeyed(line, command); });
  std::cout << "The context " << quote(command.context) << ' ' << result << ".\n";
  return 0;
}

int status(const ConfigFlags& config, const std::string& contact_path, StatusFlags flags) {
  const bool redraws = flags.watch && !flags.json && isatty(STDOUT_FILENO) != 0;
  talk_to_daemon(config, contact_path, "see into", [&](ControlLine& line) {
    for (std::string json = status_of(line);;) {
      std::cout << (redraws ? "\x1b[H\x1b[2J" : "") << (flags.json ? json + '\n' : status_text(json))
                << std::flush;
      if (!flags.watch || !std::cout) return;
      std::this_thread::sleep_for(std::chrono::seconds(1));
      const auto failure = attempt([&] { json = status_of(line); });
      if (failure && line.daemon_has_gone()) return void(std::cerr << "The daemon has ended.\n");
      raise_if(failure);
      if (!redraws && !flags.json) std::cout << '\n';
    }
  });
  return 0;
}

}  // namespace sluice::daemon
