#include "daemon/cli/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon {

Child::Child(std::vector<std::string> words, std::filesystem::path output) : output_(std::move(output)) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output_.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  const int failure = posix_spawnp(&process_, arguments.front(), &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  errno = failure;
  if (failure != 0) throw os::system_error("cannot run " + quote(words.front()));
}

Child::~Child() {
  for (const int signal : {SIGTERM, SIGKILL}) {  // mpiexec passes SIGTERM on to its ranks.
    if (!status_) kill(process_, signal);
    wait(std::chrono::seconds(3));
  }
}

std::optional<int> Child::wait(Duration time_limit) {
  for (const Time deadline = now() + time_limit; !status_ && now() < deadline;) {
    if (int status = 0; waitpid(process_, &status, WNOHANG) == process_) {
      status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
  return status_;
}

std::string Child::output() const { return os::Descriptor::open(output_, O_RDONLY).read_at(0, 64 * kib); }

}  // namespace sluice::internal::daemon
