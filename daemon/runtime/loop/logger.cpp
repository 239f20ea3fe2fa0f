#include "daemon/runtime/loop/logger.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "protocol/text/notation.hpp"

namespace sluice::internal::daemon {
namespace {

spdlog::level::level_enum level_of(Severity severity) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels.at(static_cast<std::size_t>(severity));
}

}  // namespace

Logger::Logger(const std::string& who, const std::string& level)
    : logger_(std::make_shared<spdlog::logger>(who, std::make_shared<spdlog::sinks::stderr_sink_st>())) {
  logger_->set_pattern("[%Y-%m-%d %T.%e] [sluice %n] [%l] %v");
  set_level(level);
}

void Logger::set_level(const std::string& level) { logger_->set_level(spdlog::level::from_str(level)); }

void Logger::write(const Log& log) const {
  logger_->log(level_of(log.severity), "{}", in_notation(log.text, Notation::c));
}

bool Logger::shows(Severity severity) const { return logger_->should_log(level_of(severity)); }

}  // namespace sluice::internal::daemon
