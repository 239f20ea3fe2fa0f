#pragma once

#include "client/streams/graph/graph.hpp"
#include "client/streams/plan/variable_plan.hpp"
#include "client/streams/steps/field_source.hpp"
#include "client/streams/steps/select.hpp"

namespace sluice::internal::client {

/// Adds the nodes that make a planned variable to a graph. Variables that need equal nodes share them.
class GraphBuilder {
 public:
  /// A field has more than one source if streams differ in which of its values they take as missing.
  using Sources = std::map<const Field*, std::map<Bytes, FieldSource*>>;

  /// `time` is the name of the time dimension.
  GraphBuilder(Graph& graph, std::string time) : graph_(graph), time_(std::move(time)) {}

  /// Gives the node whose arrays are the variable's. `windows` are the graph's own. `state` tells apart
  /// reductions that are alike but go on from different saved states.
  Node& add(const VariablePlan& plan, const Windows& windows, const std::string& state = {});

  [[nodiscard]] const Sources& sources() const { return sources_; }

 private:
  FieldSource& source_of(const VariablePlan& plan);
  std::shared_ptr<const Subset> subset_of(const VariablePlan& plan, const std::string& cuts);

  Graph& graph_;
  std::string time_;
  Sources sources_;
  std::map<std::pair<const Packer*, std::string>, std::shared_ptr<const Subset>> subsets_;
  std::map<std::pair<const Cells*, std::string>, Layout> layouts_;
};

}  // namespace sluice::internal::client
