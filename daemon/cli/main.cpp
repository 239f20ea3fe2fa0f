#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <memory>

#include "config/parser/json_schema.hpp"
#include "daemon/cli/commands.hpp"
#include "protocol/platform/os/engine_library.hpp"

namespace {

using namespace sluice::internal::daemon;
using namespace sluice::internal;

void add_assignments(CLI::App& command, ConfigFlags& config) {
  command.add_option("--set", config.assignments, "Override one key, as in client.buffer=1GiB")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_config(CLI::App& command, ConfigFlags& config) {
  command.add_option("-c,--config", config.file, "The YAML configuration")->type_name("FILE");
  add_assignments(command, config);
}

/// Adds the subcommands that talk to a running daemon.
void add_daemon_commands(CLI::App& app, ConfigFlags& config, std::function<int()>& action) {
  struct Flags {
    std::string contact;
    StatusFlags status;
    std::string context;
    ServiceCommand service;
  };
  const auto flags = std::make_shared<Flags>();
  const auto add = [&](const char* name, const char* description, const std::function<int()>& own_action,
                       CLI::App* parent = nullptr) {
    CLI::App* command = (parent != nullptr ? parent : &app)->add_subcommand(name, description);
    command
        ->add_option("--contact", flags->contact,
                     "The daemon's contact file; by default that of the configuration")
        ->type_name("FILE");
    add_config(*command, config);
    return command->callback([&action, own_action] { action = own_action; });
  };
  CLI::App* status_command = add("status", "Show what a daemon is doing, and who is waiting for whom",
                                 [&config, flags] { return status(config, flags->contact, flags->status); });
  status_command->add_flag("--json", flags->status.json, "As one line of JSON");
  status_command->add_flag("--watch", flags->status.watch, "Again every second");
  status_command
      ->add_flag("--prometheus", flags->status.prometheus, "As metrics, in Prometheus's text format")
      ->excludes("--json", "--watch");
  add("reload", "Have a daemon read its YAML again, for the contexts that connect from now on",
      [&config, flags] { return reload(config, flags->contact); });
  CLI::App* service = app.add_subcommand("service", "Change a daemon's services")->require_subcommand(1);
  const auto add_change = [&](const char* name, ServiceAction change, const char* description) {
    CLI::App* command = add(
        name, description,
        [&config, flags, change] {
          flags->service.action = change;
          return change_service(config, flags->contact, flags->service);
        },
        service);
    command->add_option("name", flags->service.name, "The service's name")->required();
    if (change != ServiceAction::remove)
      command->add_option("--ranks", flags->service.ranks, "How many daemon ranks it gets")->required();
    if (change != ServiceAction::add)
      command->add_flag("--drain", flags->service.drains, "If it is in use, wait until it is free");
  };
  add_change("add", ServiceAction::add, "Make a service of spare ranks");
  add_change("resize", ServiceAction::resize, "Take spare ranks for a service, or give some back");
  add_change("remove", ServiceAction::remove, "Make a service's ranks spare");
  add("stop", "Have a daemon finish what is committed, close its files and end",
      [&config, flags] { return stop(config, flags->contact); });
  const auto add_command = [&](const char* name, OperatorAction action, const char* description) {
    add(name, description,
        [&config, flags, action] { return command(config, flags->contact, {action, flags->context}); })
        ->add_option("context", flags->context, "Its name or number, as 'sluice status' shows them")
        ->required();
  };
  add_command("pause", OperatorAction::pause,
              "Start no more work for one context. Its model waits once its buffer is full");
  add_command("resume", OperatorAction::resume, "Go on with a paused context");
  add_command("end", OperatorAction::end,
              "Finish what one context has committed, close its files and end it");
}

int dispatch(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() > 1 && arguments.front() == "run-escaped")
    return run_escaped({arguments.begin() + 1, arguments.end()});
  CLI::App app("Sluice, an MPI I/O server that writes NetCDF while the model computes.", "sluice");
  app.set_version_flag("--version", "sluice " SLUICE_VERSION);
  app.require_subcommand(1);
  std::function<int()> action;
  const auto add = [&](const char* name, const char* description, const std::function<int()>& own_action) {
    return app.add_subcommand(name, description)->callback([&action, own_action] { action = own_action; });
  };
  ConfigFlags config;
  RunFlags run_flags;
  SampleFlags sample;
  std::string trace;
  std::string folder = ".";
  std::vector<std::string> partials;

  auto* serve_command = add("serve", "Run the daemon; start it with mpiexec",
                            [&] { return os::load_engine<EngineCommands>().serve(config, trace); });
  auto* run_command = add("run", "Run a program and a daemon in one launch", [&] {
    // CLI11 would split an argument in brackets into a list.
    const auto dashes = std::ranges::find(arguments, "--");
    if (dashes != arguments.end() && dashes + 1 != arguments.end())
      run_flags.program.assign(dashes + 1, arguments.end());
    return run(run_flags, config, trace);
  });
  run_command->add_option("-n,--ranks", run_flags.ranks, "The program's ranks")->required();
  run_command->add_option("--servers", run_flags.servers, "The daemon's ranks")->capture_default_str();
  run_command->add_flag("--dry-run", run_flags.dry_run, "Print the mpiexec line, and run nothing");
  run_command->add_option("program", run_flags.program, "After --, the program and its arguments")
      ->required();
  for (auto* command : {serve_command, run_command}) {
    add_config(*command, config);
    command->add_option("--trace", trace, "Write a timeline that Perfetto opens")->type_name("FILE");
  }
  auto* check_command =
      add("check", "Validate a configuration, and say what it means", [&] { return check(config, sample); });
  check_command->add_option("file", config.file, "The YAML configuration, or XIOS's iodef.xml")->required();
  add_assignments(*check_command, config);
  check_command->add_option("--context", sample.context, "Name the streams' files for this context")
      ->capture_default_str();
  check_command->add_option("--calendar", sample.calendar, "and this calendar")->capture_default_str();
  check_command->add_option("--start", sample.start, "and a run that starts then")->capture_default_str();
  check_command->add_option("--end", sample.end,
                            "List all files up to this date, or for a run of this length");
  check_command->add_option("--fields", sample.fields, "Check the names against these fields of the model")
      ->delimiter(',');
  add("schema", "Print the JSON Schema of the configuration, for editors", [] {
    std::cout << config::json_schema();
    return 0;
  });
  add_daemon_commands(app, config, action);
  add("recover", "Make FILE from the complete records in FILE.partial",
      [&] { return os::load_engine<EngineCommands>().recover(partials); })
      ->add_option("files", partials, "What a crash left")
      ->type_name("FILE.partial")
      ->required();
  add("doctor", "Try ports, each transport and a write on this machine, and say what to set",
      [&] { return doctor(folder); })
      ->add_option("folder", folder, "Where to try writing")
      ->capture_default_str();

  CLI11_PARSE(app, argc, argv);
  return action();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "sluice: " << error.what() << '\n';
    return 1;
  }
}
