#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "protocol/base/basics.hpp"

namespace sluice::internal::daemon {

/// A child process whose output goes to a file. The destructor ends the process if it is still running.
class Child {
 public:
  /// Starts the command. Throws if it cannot be started.
  Child(std::vector<std::string> words, std::filesystem::path output);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Returns the exit status, or nothing if the process is still running after `time_limit`.
  std::optional<int> wait(Duration time_limit);
  [[nodiscard]] std::string output() const;

 private:
  std::filesystem::path output_;
  pid_t process_ = 0;
  std::optional<int> status_;
};

}  // namespace sluice::internal::daemon
