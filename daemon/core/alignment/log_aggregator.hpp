#pragma once

#include <deque>
#include <map>

#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// Holds one context's log messages for a while, so that a message which every rank sends is logged once. A
/// front does this for its clients, and the lead for the fronts. Messages keep the order in which they first
/// appeared.
class LogAggregator {
 public:
  /// A message is held until it has come `senders` times, or until nobody has repeated it for `time_limit`.
  LogAggregator(std::int64_t senders, Duration time_limit) : senders_(senders), time_limit_(time_limit) {}

  void add(LogRecord record, Time time);
  /// Removes and returns the oldest record if it is due, or if too much is being held. At Time::max() every
  /// record is due.
  std::optional<LogRecord> take_due(Time time);

 private:
  struct Held {
    LogRecord record;
    Time due;
  };
  using Key = std::pair<Severity, std::string_view>;

  std::int64_t senders_;
  Duration time_limit_;
  std::deque<std::unique_ptr<Held>> held_;
  std::map<Key, Held*> incomplete_;
  std::int64_t size_bytes_ = 0;
};

/// Returns the record's line in the log, without the context's name.
std::string describe(const LogRecord& record);

}  // namespace sluice::internal::daemon
