#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "client/streams/derive/derivation.hpp"
#include "client/streams/graph/computation.hpp"
#include "client/streams/steps/field_source.hpp"
#include "client/streams/steps/regrid.hpp"
#include "client/streams/steps/select.hpp"

namespace sluice::internal::client {

/// A node with state, and what tells its arrays from those of the other nodes that make the same variable.
using StatefulNode = std::pair<Node*, std::string>;

/// Adds the nodes that make a planned variable to a graph. Variables that need equal nodes share them.
class GraphBuilder {
 public:
  /// A field has more than one source if streams differ in which of its values they take as missing.
  using Sources = std::map<const Field*, std::map<Bytes, FieldSource*>>;

  struct Setup {
    std::string time;  ///< The name of the time dimension.
    ModelClock clock;
    std::int64_t memory_bytes = 0;  ///< What a rank may use while it computes weights.
    /// In a restored run, this moves the new windows of a derived field to where they go on.
    std::function<void(const Timing&, Windows&)> restore_windows{};
  };

  /// A derived field's step over time.
  struct DerivedWindow {
    const Derivation* derivation = nullptr;
    const Windows* windows = nullptr;
    Node* node = nullptr;
  };

  GraphBuilder(Graph& graph, Setup setup) : graph_(graph), setup_(std::move(setup)) {}

  /// Gives the node whose arrays are the variable's. `windows` are the graph's own. `state` tells apart
  /// reductions that are alike but go on from different saved states.
  Node& add(const VariablePlan& plan, const Windows& windows, const std::string& state = {});

  [[nodiscard]] const Sources& sources() const { return sources_; }
  [[nodiscard]] const std::vector<DerivedWindow>& derived_windows() const { return derived_windows_; }
  /// The nodes that hold the open window of a node from `add`. Those of derived fields are not among them.
  [[nodiscard]] std::vector<StatefulNode> state_of(const Node& node) const;

 private:
  FieldSource& source_of(const Field& field, std::vector<Attribute> marking = {});
  std::shared_ptr<const Subset> subset_of(const VariablePlan& plan, const std::string& key);
  Node& selected(const VariablePlan& plan);
  Node& whole(const Field& field);
  const Windows* windows_of(const Field& field);
  /// Gives each cell of `array` the value of the node, which is of `field`, at the same indices.
  Operand broadcast(Node& node, const Field& field, const ArrayDescription& array);
  Node& over_time(const VariablePlan& plan, const Windows& windows, const std::string& state);
  Node& weighted_mean(const VariablePlan& plan, const Windows& windows, const std::string& state);
  Node& regridded(const Operand& input, const Regridding& regridding, const Windows* windows);
  Node& derived(const Field& field);

  template <class Kind, class... Arguments>
  Node& add_computation(const Computation::Setup& setup, const Arguments&... arguments);

  Graph& graph_;
  Setup setup_;
  Sources sources_;
  std::map<std::pair<const Packer*, std::string>, std::shared_ptr<const Subset>> subsets_;
  std::map<std::pair<const Cells*, std::string>, Layout> layouts_;
  std::map<const Field*, Node*> derived_;
  std::map<std::string, const Windows*> windows_;
  std::map<std::tuple<const Node*, const Cells*, std::string>, Operand> operands_;
  std::map<std::tuple<const TargetGrid*, std::vector<const Field*>>, RegridWeights*> weights_;
  std::map<const Node*, std::vector<StatefulNode>> states_;
  std::vector<DerivedWindow> derived_windows_;
};

}  // namespace sluice::internal::client
