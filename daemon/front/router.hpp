#pragma once

#include "daemon/core/alignment/aligner.hpp"
#include "daemon/core/files/assembly.hpp"
#include "daemon/core/messages/actions.hpp"
#include "daemon/core/messages/topology.hpp"
#include "daemon/front/assembly_buffer.hpp"

namespace sluice::internal::daemon {

/// Holds the layouts of one set of participants at a front. It checks the clients' requests against them, and
/// builds the Pieces for the backs.
class Router {
 public:
  /// One layout's cell maps for this front's clients, in the aligner's order.
  struct Maps {
    std::vector<CellMap> clients;
    CellMap merged;
    /// Some cell is held more than once.
    bool overlap = false;
    bool repeats = false;  ///< Even a single client holds some cell twice.
  };
  /// An agreed step, with the layouts as they were when it was agreed.
  struct Checked {
    Aligner::Step step;
    /// There is one for each slab of a Round, or one for the layout that is defined or read.
    std::vector<std::shared_ptr<const Maps>> maps{};
    /// For a Begin of a group's file, these are the layouts of its schema.
    std::map<Id, std::shared_ptr<const Maps>> layouts{};
  };

  Router(const Topology& topology, int self, const FlowLimits& flow_limits, AssemblyBuffer& buffer)
      : topology_(topology), self_(self), flow_limits_(flow_limits), buffer_(buffer) {}

  /// Checks a step, and records any layout that it defines or releases. Throws if the step could make a back
  /// read or write out of bounds.
  Checked check(Aligner::Step step);
  /// Sends the step's Pieces to each back. `clients` are the step's participants at this front.
  void route(const Checked& checked, const Dispatch& dispatch, std::span<const Client> clients,
             Actions& actions);
  /// Like `route`, but first assembles the round, which saves the backs that work. Returns the memory that
  /// must be kept until the round is written. Returns null, and sends nothing, if it does not assemble it.
  std::shared_ptr<const Memory> route_assembled(const Checked& checked, const Dispatch& dispatch,
                                                std::span<const Client> clients, Actions& actions);

 private:
  std::shared_ptr<const Maps> define(Id layout, std::vector<CellMap> clients, std::int64_t cells);
  void check_begin(const Begin& begin, Checked& checked) const;
  void check_round(const Round& round, Checked& checked) const;
  void check_read(const Read& read, Checked& checked) const;
  [[nodiscard]] bool has_far_backs() const;
  static std::vector<ClientPart> parts_of(const Checked& checked, const Maps* maps);
  static std::vector<Source> sources_of(const Checked& checked, std::span<const Client> clients,
                                        std::size_t slab);
  Bytes merge(const Checked& checked, std::span<const Client> clients, CrewPosition position);

  const Topology& topology_;
  int self_;
  FlowLimits flow_limits_;
  AssemblyBuffer& buffer_;
  std::map<Id, std::shared_ptr<const Maps>> layouts_;
};

}  // namespace sluice::internal::daemon
