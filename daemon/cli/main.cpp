#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "daemon/cli/commands.hpp"

namespace {

using namespace sluice::daemon;

void add_assignments(CLI::App& command, ConfigFlags& config) {
  command.add_option("--set", config.assignments, "Override one key, as in client.buffer=1GiB")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_config(CLI::App& command, ConfigFlags& config) {
  command.add_option("-c,--config", config.file, "The YAML configuration")->type_name("FILE");
  add_assignments(command, config);
}

int dispatch(int argc, char** argv) {
  CLI::App app("Sluice, an MPI I/O server that writes NetCDF while the model computes.", "sluice");
  app.set_version_flag("--version", "sluice " SLUICE_VERSION);
  app.require_subcommand(1);
  ConfigFlags config;
  RunFlags run_flags;
  SampleFlags sample;
  std::string trace;
  std::string contact;
  std::vector<std::string> words;

  auto* serving = app.add_subcommand("serve", "Run the daemon; start it with mpiexec");
  auto* running = app.add_subcommand("run", "Run a program and a daemon in one launch");
  running->add_option("-n,--ranks", run_flags.ranks, "The program's ranks")->required();
  running->add_option("--servers", run_flags.servers, "The daemon's ranks")->capture_default_str();
  running->add_flag("--dry-run", run_flags.dry_run, "Print the mpiexec line, and run nothing");
  running->add_option("program", run_flags.program, "After --, the program and its arguments")->required();
  for (auto* command : {serving, running}) {
    add_config(*command, config);
    command->add_option("--trace", trace, "Write a timeline that Perfetto opens")->type_name("FILE");
  }
  auto* checking = app.add_subcommand("check", "Validate a configuration, and say what it means");
  checking->add_option("file", config.file, "The YAML configuration")->required();
  add_assignments(*checking, config);
  checking->add_option("--context", sample.context, "Name the streams' files for this context")
      ->capture_default_str();
  checking->add_option("--calendar", sample.calendar, "and this calendar")->capture_default_str();
  checking->add_option("--start", sample.start, "and a run that starts then")->capture_default_str();
  auto* stopping =
      app.add_subcommand("stop", "Have a daemon finish what is committed, close its files and end");
  stopping->add_option("--contact", contact, "Its contact file; by default that of the configuration")
      ->type_name("FILE");
  add_config(*stopping, config);
  auto* recovering = app.add_subcommand("recover", "Make FILE from the complete records in FILE.partial");
  recovering->add_option("files", words, "What a crash left")->type_name("FILE.partial")->required();

  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() > 1 && arguments.front() == "run-escaped")
    return run_escaped({arguments.begin() + 1, arguments.end()});
  CLI11_PARSE(app, argc, argv);
  if (*serving) return serve(config, trace);
  if (*running) {
    // CLI11 would split an argument in brackets into a list.
    const auto dashes = std::ranges::find(arguments, "--");
    if (dashes != arguments.end() && dashes + 1 != arguments.end())
      run_flags.program.assign(dashes + 1, arguments.end());
    return run(run_flags, config, trace);
  }
  if (*checking) return check(config, sample);
  return *stopping ? stop(config, contact) : recover(words);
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
