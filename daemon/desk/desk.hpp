#pragma once

#include "daemon/desk/census.hpp"
#include "daemon/desk/exchange.hpp"

namespace sluice::daemon {

/// The rank that speaks for the whole daemon: it gives each context its number and its service, takes an
/// operator's commands, keeps the groups and the directory, gathers the status, and ends the daemon when all
/// services have closed.
class Desk {
 public:
  struct Seat {
    ContextId context = 0;
    std::size_t service = 0;
  };

  Desk(const Roster& roster, const Policy& policy, Clock clock, Actions& actions)
      : roster_(roster),
        clock_(std::move(clock)),
        actions_(actions),
        exchange_(policy, clock_, actions),
        census_(roster, policy, clock_, actions, [this] { return exchange_.facts(); }) {}
  Desk(const Desk&) = delete;
  Desk& operator=(const Desk&) = delete;
  ~Desk() = default;

  /// Both throw the refusal.
  Seat seat(const Knock& knock);
  /// The caller gets its answer when the command has taken effect.
  void obey(Caller caller, const Command& command);
  void receive(ToDesk message);
  void advance();
  [[nodiscard]] const StreamCoverage& coverage() const { return exchange_.coverage(); }
  Census& census() { return census_; }

 private:
  struct Guest {
    int lead = 0;
    std::int64_t ranks = 0;
    std::string name{};
    std::optional<Time> expected_until{};  ///< It has knocked, and has yet to enter.
  };

  [[nodiscard]] std::size_t least_loaded() const;
  [[nodiscard]] ContextId find(const std::string& name_or_number) const;
  void stop(const StopRequest& request);

  const Roster& roster_;
  Clock clock_;
  Actions& actions_;
  Exchange exchange_;
  Census census_;
  std::map<ContextId, Guest> guests_;
  ContextId last_context_ = 0;
  std::optional<std::string> stop_reason_;
  std::size_t closed_services_ = 0;
};

}  // namespace sluice::daemon
