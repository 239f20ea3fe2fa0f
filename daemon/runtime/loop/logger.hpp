#pragma once

#include <spdlog/fwd.h>

#include <memory>

#include "daemon/core/messages/actions.hpp"

namespace sluice::internal::daemon {

/// Writes one rank's log to standard error.
class Logger {
 public:
  /// `who` appears in each line.
  Logger(const std::string& who, const std::string& level);

  void set_level(const std::string& level);
  void write(const Log& log) const;
  [[nodiscard]] bool shows(Severity severity) const;

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace sluice::internal::daemon
