#pragma once

#include <deque>
#include <map>

#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// Holds one context's remarks for a while, so that one which every rank makes comes out once. A front does
/// it for its clients, and the lead for the fronts. The order of first appearance is kept.
class LogAggregator {
 public:
  /// A remark waits for the rest of the `senders` until nobody has repeated it for `time_limit`.
  LogAggregator(std::int64_t senders, Duration time_limit) : senders_(senders), time_limit_(time_limit) {}

  void add(LogRecord record, Time time);
  /// The oldest, if it need wait no longer. At Time::max() none need.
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

/// Its line in the log, after the context's name.
std::string describe(const LogRecord& record);

}  // namespace sluice::internal::daemon
