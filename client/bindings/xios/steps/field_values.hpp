#pragma once

#include "client/bindings/xios/grids/grid.hpp"
#include "client/streams/graph/computation.hpp"

namespace sluice::internal::xios {

using client::ArrayDescription;
using client::Graph;
using client::Node;
using client::Sample;

/// The node that gives a field's values, with what is known about them before the first step.
struct FieldValues {
  Node* node = nullptr;
  const Grid* grid = nullptr;
  /// The elements that never have a value. They are NaN in every sample. It is null on all ranks, or on none.
  std::shared_ptr<const Mask> mask{};
  /// Whether any other NaN is a missing value too. If not, it is the model's own, and is passed on as it is.
  bool is_nan_missing = false;
};

/// Describes a rank's elements as an array of its own, for a node that does not communicate.
inline ArrayDescription local_array(std::int64_t count, std::vector<Dimension> shape = {}) {
  return {Type::f64,
          std::move(shape),
          {std::make_shared<client::Cells>(client::Cells::whole(count > 0)), {}},
          count};
}

/// Adds a node to the graph, and connects it to its inputs.
template <class T>
T& add_node(Graph& graph, Node& input, std::unique_ptr<T> node) {
  T& added = graph.add(std::move(node));
  added.connect_inputs(input);
  return added;
}

/// Adds a Computation of type T. `arguments` follow its setup.
template <class T, class... Arguments>
T& add_computation(Graph& graph, const Element& origin, ArrayDescription array,
                   const std::vector<Node*>& inputs, Arguments&&... arguments) {
  client::Computation::Setup setup{
      .graph = graph, .place = origin.place(), .array = std::move(array), .is_in_lockstep = true};
  for (Node* input : inputs) setup.operands.push_back({input});
  return add_node(graph, *inputs.front(),
                  std::make_unique<T>(std::move(setup), std::forward<Arguments>(arguments)...));
}

}  // namespace sluice::internal::xios
