#pragma once

#include <set>

#include "daemon/actions.hpp"
#include "daemon/lead/agenda.hpp"
#include "daemon/lead/budget.hpp"

namespace sluice::daemon {

/// One context's work that is done away from its home: errands, at the desk, and the work on its groups'
/// files, at their leads. An errand goes when all earlier work is done, so a fence or a key vouches for that
/// work. It goes sooner only if the work is waiting for other members, who may be waiting for the errand.
class Envoy {
 public:
  struct Finished {
    Work work;
    Done done{};
  };

  /// All outlive the envoy.
  Envoy(ContextId context, int home, Agenda& agenda, const Budget& budget, Actions& actions)
      : context_(context), home_(home), agenda_(agenda), budget_(budget), actions_(actions) {}

  /// `schema` is that of a Begin.
  [[nodiscard]] bool takes(const Work& work, const Schema* schema) const;
  void add(Work work, const Schema* schema);
  /// Closes what is open, and takes leave of the groups. With a failure, the errands are dropped.
  void wind_up(const std::optional<Failure>& failure);

  /// Sends what may go. Gives the work that has ended here.
  std::vector<Finished> advance();
  void receive(Placement placement) { placement_ = std::move(placement); }
  void receive(const Gated& gated);
  Finished receive(const Fulfilled& fulfilled);

  /// Passes it on to whoever is holding things up, if that is the desk or a group's lead. Tells whether it
  /// is.
  bool pass_on(const Stall& stall);
  void petition(decltype(Petition::matter) matter);

  [[nodiscard]] std::int64_t waiting() const { return std::ssize(errands_) + std::ssize(commissions_); }
  [[nodiscard]] std::int64_t running() const { return std::ssize(away_); }
  [[nodiscard]] std::vector<std::string> undefined_files() const;

 private:
  using Route = std::variant<Failure, Position>;
  struct Waiting {
    Work work;
    std::string group;
    std::int64_t table_bytes = 0;
  };
  struct Away {
    Work work;
    int lead = 0;
  };

  void add_commission(Work work, const std::string& group, std::int64_t table_bytes = 0);
  std::optional<Route> route_of(const Waiting& waiting);
  bool send_commission(std::vector<Finished>& finished);
  bool send_errand(std::vector<Finished>& finished);

  ContextId context_;
  int home_;
  Agenda& agenda_;
  const Budget& budget_;
  Actions& actions_;

  std::deque<Work> errands_;
  std::int64_t last_errand_ = 0;  ///< That has been sent.
  std::deque<Waiting> commissions_;
  std::map<std::int64_t, Away> away_;  ///< By place.
  std::map<Id, std::string> open_;  ///< The groups of the collections that have a file, as calls are added.
  std::set<std::string> groups_;

  std::map<Id, Route> routes_;  ///< Of the collections that have a file, as commissions are sent.
  std::map<std::string, Position> positions_;
  bool is_locating_ = false;
  std::optional<Placement> placement_;
  std::map<int, std::string> gates_;  ///< By lead.
};

}  // namespace sluice::daemon
