#pragma once

#include <deque>
#include <map>

#include "daemon/messages.hpp"

namespace sluice::daemon {

/// Holds one context's remarks for a while, so that one which every rank makes comes out once. A front does
/// it for its clients, and the lead for the fronts. The order of first appearance is kept.
class Chorus {
 public:
  /// A remark waits for the rest of the `voices` until nobody has repeated it for `patience`.
  Chorus(std::int64_t voices, Duration patience) : voices_(voices), patience_(patience) {}

  void hear(Refrain refrain, Time time);
  /// The oldest, if it need wait no longer. At Time::max() none need.
  std::optional<Refrain> take_due(Time time);

 private:
  struct Held {
    Refrain refrain;
    Time due;
  };
  using Key = std::pair<Severity, std::string_view>;

  std::int64_t voices_;
  Duration patience_;
  std::deque<std::unique_ptr<Held>> held_;
  std::map<Key, Held*> incomplete_;
  std::int64_t size_bytes_ = 0;
};

/// Its line in the log, after the context's name.
std::string describe(const Refrain& refrain);

}  // namespace sluice::daemon
