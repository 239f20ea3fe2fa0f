#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "protocol/base/basics.hpp"

namespace sluice::internal::daemon {

/// A command that runs beside us, with its output in a file. It is ended if it is still running when this
/// goes.
class Child {
 public:
  /// Throws if it cannot be started.
  Child(std::vector<std::string> words, std::filesystem::path output);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Its exit status, or nothing if it is still running after `time_limit`.
  std::optional<int> wait(Duration time_limit);
  [[nodiscard]] std::string output() const;

 private:
  std::filesystem::path output_;
  pid_t process_ = 0;
  std::optional<int> status_;
};

}  // namespace sluice::internal::daemon
