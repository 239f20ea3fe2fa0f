#pragma once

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
    if (std::exchange(input_cells_, sample.cells) != sample.cells) cells_ = sample.cells->narrowed_to(view_);
    send({sample.data, sample.type, &cells_, sample.missing});
  }

 private:
  client::Sampler view_;
  const client::Sampler* input_cells_ = nullptr;  ///< Those that `cells_` was made from.
  client::Sampler cells_{0};
};

/// Gives the same elements under another description.
inline Node& described_as(Graph& graph, Node& input, ArrayDescription array) {
  std::vector<Stretch> all;
  client::append_stretch(all, {0, 1, input.array().count});
  return add_node(graph, input, std::make_unique<CellView>(std::move(array), std::move(all)));
}

}  // namespace sluice::internal::xios
