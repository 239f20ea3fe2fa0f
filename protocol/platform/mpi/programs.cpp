#include "protocol/platform/mpi/programs.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "protocol/platform/os/environment.hpp"

namespace sluice::internal::mpi {
namespace {

std::int64_t launchers_number() {
  int* number = nullptr;
  int found = 0;
  check(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, static_cast<void*>(&number), &found),
        "MPI_Comm_get_attr");
  return found != 0 ? std::max(*number, 0) : 0;
}

std::vector<std::string> command_line() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

/// Returns the first word of a command line and, for Python, also the script.
std::vector<std::string> executable_of(const std::vector<std::string>& words) {
  if (words.empty()) return {};
  const bool is_python = std::filesystem::path(words.front()).filename().string().starts_with("python");
  const auto script = std::ranges::find_if(words, [](const auto& word) { return word.ends_with(".py"); });
  return {words.front(), is_python && script != words.end() ? *script : ""};
}

/// Returns a hash that is small enough to be a colour for MPI_Comm_split.
std::int64_t number_of(const std::vector<std::string>& words) {
  return static_cast<std::int64_t>(std::hash<std::string>{}(join(words, "\n")) % (INT32_MAX - 1));
}

}  // namespace

int program_number(const Communicator& launch) {
  const auto ranks_differ_in = [&](std::int64_t value) {
    const auto least = launch.minimum({value, -value});
    return least[0] != -least[1];
  };
  const bool launcher_tells = ranks_differ_in(launchers_number());
  std::vector<std::string> words = command_line();
  const bool executables_differ = ranks_differ_in(number_of(executable_of(words)));

  if (const std::string name = os::environment_value("SLUICE_PROGRAM"); !name.empty())
    return static_cast<int>(1 + number_of({name}));
  if (launcher_tells) return static_cast<int>(1 + launchers_number());
  if (!executables_differ) return 1;
  // This launcher, like srun --multi-prog, has started several programs and does not number them. Members of
  // an ensemble then differ only in their arguments, or in the names of their contexts.
  words.push_back(os::environment_value("SLUICE_CONTEXT"));
  return static_cast<int>(1 + number_of(words));
}

}  // namespace sluice::internal::mpi
