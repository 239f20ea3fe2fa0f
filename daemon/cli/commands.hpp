#pragma once

#include "protocol/wire/handshake.hpp"

/// The subcommands. Each returns the exit status, or throws Error.
namespace sluice::internal::daemon {

struct ConfigFlags {
  std::string file;
  std::vector<std::string> assignments;
};

struct RunFlags {
  int ranks = 0;
  int servers = 2;
  bool dry_run = false;
  std::vector<std::string> program;
};

struct StatusFlags {
  bool json = false;
  bool watch = false;
};

/// The run for which `check` names files.
struct SampleFlags {
  std::string context = "CONTEXT";
  std::string calendar = "standard";
  std::string start = "2000-01-01";
};

/// These are in the engine's library. Loading it, with MPI and all the file libraries, takes longer than the
/// whole of any command that talks to a daemon.
struct EngineCommands {
  static constexpr const char* entry = "sluice_commands";

  const char* version;
  int (*serve)(const ConfigFlags& config, const std::string& trace_path);
  int (*recover)(const std::vector<std::string>& partials);
};

int run(const RunFlags& flags, const ConfigFlags& config, const std::string& trace_path);
/// Behind `run`: starts a program whose arguments had to be hidden from mpiexec.
int run_escaped(std::vector<std::string> words);
int check(const ConfigFlags& config, const SampleFlags& sample);
/// For these three, `contact_path` may be empty.
int stop(const ConfigFlags& config, const std::string& contact_path);
int command(const ConfigFlags& config, const std::string& contact_path, const OperatorCommand& command);
int status(const ConfigFlags& config, const std::string& contact_path, StatusFlags flags);
int doctor(const std::string& folder);

}  // namespace sluice::internal::daemon
