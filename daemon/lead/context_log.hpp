#pragma once

#include "daemon/core/alignment/log_aggregator.hpp"
#include "daemon/core/messages/actions.hpp"

namespace sluice::internal::daemon {

/// Writes one context's lines in the daemon's log, with its name in front and in its language's notation.
class ContextLog {
 public:
  /// `actions` outlives the log.
  ContextLog(std::string name, std::int64_t ranks, Actions& actions)
      : name_(std::move(name)), actions_(actions), aggregator_(ranks, std::chrono::seconds(2)) {}

  [[nodiscard]] const std::string& context_name() const { return name_; }
  void set_notation(Notation notation) { notation_ = notation; }

  void write(Severity severity, const std::string& text) {
    actions_.emplace_back(Log{severity, about(name_) + in_notation(text, notation_)});
  }

  /// Logs the failure, and returns it with the context's name in front, as the clients should see it.
  Failure report(Failure failure, Severity severity = Severity::error) {
    write(severity, failure.message);
    failure.message.insert(0, about(name_));
    return failure;
  }

  /// Adds a line from the model. It is held for a while, so that a line which every rank sends is written
  /// once.
  void add(LogRecord record, Time time) {
    aggregator_.add(std::move(record), time);
    write_due(time);
  }

  /// Writes the model's lines that are due. At Time::max() all of them are due.
  void write_due(Time time) {
    while (const auto record = aggregator_.take_due(time)) write(record->message.severity, describe(*record));
  }

 private:
  std::string name_;
  Actions& actions_;
  Notation notation_ = Notation::c;
  LogAggregator aggregator_;
};

}  // namespace sluice::internal::daemon
