#pragma once

#include <map>
#include <utility>

#include "client/bindings/xios/steps/field_values.hpp"

namespace sluice::internal::xios {

/// Passes on chosen elements of its input, in any order, as an array of another description. It copies
/// nothing.
class CellView final : public Node {
 public:
  CellView(ArrayDescription array, std::vector<Stretch> positions)
      : Node(std::move(array)), view_(std::move(positions)) {}

  void take(std::size_t /*input*/, const Sample& sample) override {
    if (sample.failure != nullptr) return send(sample);
    auto cells = by_input_cells_.find(sample.cells);
    if (cells == by_input_cells_.end())
      cells = by_input_cells_.emplace(sample.cells, sample.cells->narrowed_to(view_)).first;
    send({sample.data, sample.type, &cells->second, sample.missing});
  }

 private:
  client::Sampler view_;
  /// A field may come whole in one step and in tiles in another. Later nodes tell the two by their addresses.
  std::map<const client::Sampler*, client::Sampler> by_input_cells_;
};

/// Gives the same elements under another description.
inline Node& described_as(Graph& graph, Node& input, ArrayDescription array) {
  std::vector<Stretch> all;
  client::append_stretch(all, {0, 1, input.array().count});
  return add_node(graph, input, std::make_unique<CellView>(std::move(array), std::move(all)));
}

}  // namespace sluice::internal::xios
