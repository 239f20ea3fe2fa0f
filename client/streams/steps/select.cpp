#include "client/streams/steps/select.hpp"

#include "client/streams/graph/cf_attributes.hpp"

namespace sluice::internal::client {

Subset::Subset(const Variable& variable, const Layout& layout, std::span<const Cut> cuts,
               std::vector<Dimension> selected_shape, Layout selected)
    : sampler(layout, variable, cuts),
      shape(std::move(selected_shape)),
      layout(std::move(selected)),
      is_whole(count_cells(shape) == count_cells(variable.record_shape())) {}

Select::Select(const Node& input, std::shared_ptr<const Subset> subset)
    : Node({input.array().type, subset->shape, subset->layout, subset->sampler.count()}),
      input_(input),
      subset_(std::move(subset)) {}

std::vector<Attribute> Select::attributes() const {
  std::vector<Attribute> result = input_.attributes();
  if (!subset_->is_whole) remove_attributes(result, {"actual_range"});
  return result;
}

void Select::take(std::size_t /*input*/, const Sample& sample) {
  Sample selected = sample;
  selected.cells = &subset_->sampler;
  send(selected);
}

}  // namespace sluice::internal::client
