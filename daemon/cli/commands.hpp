#pragma once

#include "protocol/wire/handshake.hpp"

/// The subcommands of `sluice`. Each returns the exit status, or throws Error.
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
  bool prometheus = false;
  bool watch = false;
};

/// Describes a sample run, for which `check` shows the names of the files.
struct SampleFlags {
  std::string context = "CONTEXT";
  std::string calendar = "standard";
  std::string start = "2000-01-01";
  std::string end;
  std::vector<std::string> fields;  ///< If there are any, they are all that the model has.
};

/// The subcommands that are in the engine's library. They are kept apart because loading it, with MPI and all
/// the file libraries, takes longer than any whole command that talks to a daemon.
struct EngineCommands {
  static constexpr const char* entry = "sluice_commands";

  const char* version;
  int (*serve)(const ConfigFlags& config, const std::string& trace_path);
  int (*recover)(const std::vector<std::string>& partials);
};

int run(const RunFlags& flags, const ConfigFlags& config, const std::string& trace_path);
/// Starts a program whose arguments `run` had to escape, to hide them from mpiexec.
int run_escaped(std::vector<std::string> words);
int check(const ConfigFlags& config, const SampleFlags& sample);
/// These five talk to a running daemon. If `contact_path` is empty, the configuration gives the contact
/// file.
int stop(const ConfigFlags& config, const std::string& contact_path);
int command(const ConfigFlags& config, const std::string& contact_path, const OperatorCommand& command);
int change_service(const ConfigFlags& config, const std::string& contact_path, const ServiceCommand& command);
int reload(const ConfigFlags& config, const std::string& contact_path);
int status(const ConfigFlags& config, const std::string& contact_path, StatusFlags flags);
int doctor(const std::string& folder);

}  // namespace sluice::internal::daemon
