#pragma once

#include "daemon/core/alignment/aligner.hpp"
#include "daemon/core/messages/actions.hpp"
#include "daemon/core/messages/topology.hpp"
#include "daemon/front/client.hpp"

namespace sluice::internal::daemon {

/// A front's knowledge of one party's layouts. It checks what the clients say against them, and makes the
/// Pieces for the backs.
class Router {
 public:
  /// The maps of this front's clients, in the aligner's order.
  struct Maps {
    std::vector<CellMap> clients;
    CellMap merged;
    bool overlap = false;
    bool repeats = false;  ///< Even the runs of one client overlap.
  };
  /// An agreed step, with the layouts as they were when it was agreed.
  struct Checked {
    Aligner::Step step;
    std::vector<std::shared_ptr<const Maps>>
        maps{};  ///< One for each slab, or the one that is defined or read.
    std::map<Id, std::shared_ptr<const Maps>> layouts{};  ///< Of a Begin in a group: those of its schema.
  };

  Router(const Topology& topology, int self, const FlowLimits& flow_limits)
      : topology_(topology), self_(self), flow_limits_(flow_limits) {}

  /// Throws if the step could make a back read or write out of bounds.
  Checked check(Aligner::Step step);
  /// `clients` are the party's.
  void route(const Checked& checked, const Dispatch& dispatch, std::span<const Client> clients,
             Actions& actions);

 private:
  std::shared_ptr<const Maps> define(Id layout, std::vector<CellMap> clients, std::int64_t cells);
  void check_begin(const Begin& begin, Checked& checked) const;
  void check_round(const Round& round, Checked& checked) const;
  void check_read(const Read& read, Checked& checked) const;
  [[nodiscard]] bool has_far_backs() const;
  static std::vector<ClientPart> parts_of(const Checked& checked, const Maps* maps);
  Bytes merge(const Checked& checked, std::span<const Client> clients, CrewPosition position);

  const Topology& topology_;
  int self_;
  FlowLimits flow_limits_;
  std::map<Id, std::shared_ptr<const Maps>> layouts_;
  Bytes image_;  ///< Of one part of a stripe, while it is merged.
};

}  // namespace sluice::internal::daemon
