#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "config/parser/load.hpp"
#include "daemon/cli/commands.hpp"
#include "protocol/platform/os/descriptor.hpp"
#include "protocol/platform/os/environment.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr char escape = '=';

[[noreturn]] void execute(std::vector<std::string> words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  throw os::system_error("cannot run " + quote(words.front()));
}

bool is_runnable(const std::string& program) {
  if (access(program.c_str(), X_OK) == 0 && !std::filesystem::is_directory(program)) return true;
  std::istringstream folders(program.find('/') == std::string::npos ? os::environment_value("PATH") : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access(cat(folder, '/', program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

std::string for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./=:,+").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + '\'';
}

}  // namespace

int run(const RunFlags& flags, const ConfigFlags& config, const std::string& trace_path) {
  if (flags.ranks < 1)
    throw Error(Code::invalid, "-n is ", flags.ranks, ", but the program needs at least one rank");
  if (flags.servers < 1)
    throw Error(Code::invalid, "--servers is ", flags.servers,
                ", but there must be at least one daemon rank");
  config::load(config::Sources::read(config.file, config.assignments));
  if (!is_runnable(flags.program.front()))
    throw Error(Code::invalid, "cannot find the program ", quote(flags.program.front()));

  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  std::vector<std::string> line{"mpiexec", "-n", cat(flags.ranks)};
  // mpiexec would take a lone colon for the start of another program, and has no way to quote one.
  const auto confuses = [](const std::string& word) { return word.empty() || word == ":"; };
  const bool escapes = std::ranges::any_of(flags.program, confuses) || flags.program.front().starts_with('-');
  if (escapes) line.insert(line.end(), {self, "run-escaped"});
  for (const std::string& word : flags.program) line.push_back(escapes ? escape + word : word);
  line.insert(line.end(), {":", "-n", cat(flags.servers), self, "serve"});
  if (!config.file.empty()) line.push_back("--config=" + config.file);
  for (const std::string& assignment : config.assignments) line.push_back("--set=" + assignment);
  if (!trace_path.empty()) line.push_back("--trace=" + trace_path);

  if (!flags.dry_run) execute(line);
  std::ranges::transform(line, line.begin(), for_shell);
  std::cout << join(line, " ") << '\n';
  return 0;
}

int run_escaped(std::vector<std::string> words) {
  for (std::string& word : words) word.erase(0, word.starts_with(escape) ? 1 : 0);
  execute(std::move(words));
}

}  // namespace sluice::internal::daemon
