#pragma once

#include <optional>
#include <string_view>

#include "protocol/wire/messages.hpp"

namespace sluice::internal::client {

/// Measures how long a wait has gone without progress. Only the daemon knows which rank is causing a delay,
/// so a rank reports its wait after each quarter of the timeout, from `first_quarter` to the fourth.
class StallTimer {
 public:
  StallTimer(Duration timeout, int first_quarter, Time now)
      : timeout_(timeout), first_quarter_(first_quarter), next_quarter_(first_quarter), since_(now) {}

  void restart(Time now) {
    since_ = now;
    next_quarter_ = first_quarter_;
  }

  /// Returns the report that is due, if there is one. Each is returned once.
  std::optional<Stalled> take_report(std::string_view activity, Time now) {
    const Duration due = timeout_ / 4 * next_quarter_;
    if (next_quarter_ > 4 || now - since_ < due) return std::nullopt;
    const bool expired = next_quarter_++ == 4;
    // The grace period starts with the last report, even if the process has been suspended for longer.
    if (expired) since_ = now - timeout_;
    return Stalled{std::string(activity), due, expired};
  }

  /// Whether the last report was taken more than `grace` ago.
  [[nodiscard]] bool has_run_out(Duration grace, Time now) const {
    return next_quarter_ > 4 && now - since_ > timeout_ + grace;
  }

 private:
  Duration timeout_;
  int first_quarter_;
  int next_quarter_;
  Time since_;
};

}  // namespace sluice::internal::client
