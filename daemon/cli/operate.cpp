// The commands that talk to a running daemon.
#include <unistd.h>

#include <array>
#include <iostream>
#include <thread>

#include "config/parser/load.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/status_metrics.hpp"
#include "daemon/cli/status_text.hpp"
#include "protocol/wire/control_connection.hpp"

namespace sluice::internal::daemon {

namespace {

constexpr auto answer_time_limit = std::chrono::seconds(10);

/// Connects to the daemon, and calls `request` with the connection. `operation` completes the error message
/// "cannot ... the daemon".
template <class Request>
void talk_to_daemon(const ConfigFlags& config, const std::string& contact_path, const std::string& operation,
                    const Request& request) {
  const std::string path =
      contact_path.empty()
          ? config::load(config::Sources::read(config.file, config.assignments)).server.contact
          : contact_path;
  const auto failure = attempt([&] {
    const Contact contact = read_contact(path);
    ControlConnection connection(contact.control, contact.token, now() + answer_time_limit);
    request(connection);
  });
  if (failure)
    throw Error(failure->code, "cannot ", operation, " the daemon of the contact file ", quote(path), ": ",
                failure->message);
}

std::string status_of(ControlConnection& connection) {
  return expect<StatusReply>(connection.ask(StatusQuery{}, now() + answer_time_limit)).json;
}

/// It first checks that the daemon answers. It then waits without a limit, because closing the files may take
/// long.
void send_command(ControlConnection& connection, const EndpointRequest& request) {
  status_of(connection);
  expect<CommandDone>(connection.ask(request, Time::max()));
}

}  // namespace

int stop(const ConfigFlags& config, const std::string& contact_path) {
  talk_to_daemon(config, contact_path, "stop",
                 [](ControlConnection& connection) { send_command(connection, Stop{}); });
  std::cout << "The daemon has closed its files and stopped.\n";
  return 0;
}

int command(const ConfigFlags& config, const std::string& contact_path, const OperatorCommand& command) {
  constexpr std::array<std::pair<const char*, const char*>, 3> words{
      {{"pause", "is paused"}, {"resume", "goes on"}, {"end", "has ended, and its files are closed"}}};
  const auto [verb, result] = words.at(static_cast<std::size_t>(command.action));
  talk_to_daemon(config, contact_path, cat(verb, " a context of"),
                 [&](ControlConnection& connection) { send_command(connection, command); });
  std::cout << "The context " << quote(command.context) << ' ' << result << ".\n";
  return 0;
}

int change_service(const ConfigFlags& config, const std::string& contact_path,
                   const ServiceCommand& command) {
  talk_to_daemon(config, contact_path, "change the services of",
                 [&](ControlConnection& connection) { send_command(connection, command); });
  std::cout << "The service " << quote(command.name)
            << (command.action == ServiceAction::remove ? " has been removed"
                                                        : cat(" has ", command.ranks, " rank(s)"))
            << ".\n";
  return 0;
}

int reload(const ConfigFlags& config, const std::string& contact_path) {
  talk_to_daemon(config, contact_path, "reload",
                 [](ControlConnection& connection) { send_command(connection, Reload{}); });
  std::cout
      << "The daemon has read its YAML again. Contexts that connect from now on get the new settings.\n";
  return 0;
}

int status(const ConfigFlags& config, const std::string& contact_path, StatusFlags flags) {
  const bool redraws = flags.watch && !flags.json && isatty(STDOUT_FILENO) != 0;
  talk_to_daemon(config, contact_path, "get the status of", [&](ControlConnection& connection) {
    for (std::string json = status_of(connection);;) {
      std::cout << (redraws ? "\x1b[H\x1b[2J" : "")
                << (flags.json ? json + '\n' : (flags.prometheus ? status_metrics : status_text)(json))
                << std::flush;
      if (!flags.watch || !std::cout) return;
      std::this_thread::sleep_for(std::chrono::seconds(1));
      const auto failure = attempt([&] { json = status_of(connection); });
      if (failure && connection.daemon_has_gone()) return void(std::cerr << "The daemon has ended.\n");
      raise_if(failure);
      if (!redraws && !flags.json) std::cout << '\n';
    }
  });
  return 0;
}

}  // namespace sluice::internal::daemon
