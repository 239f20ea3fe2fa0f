#include "client/streams/plan/graph_builder.hpp"

#include "client/streams/steps/fixed_values.hpp"
#include "client/streams/steps/snapshot.hpp"
#include "client/streams/steps/time_reduction.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::client {
namespace {

std::string key_of(std::span<const Cut> cuts) {
  std::string key;
  for (const auto& [start, count, stride] : cuts) key += cat(start, ':', count, ':', stride, ' ');
  return key;
}

}  // namespace

FieldSource& GraphBuilder::source_of(const VariablePlan& plan) {
  std::vector<Attribute> marking = plan.marking_attributes();
  FieldSource*& source = sources_[plan.field][encode(marking)];
  const Collection::Item& item = *plan.field->item;
  if (source == nullptr)
    source = &graph_.add(std::make_unique<FieldSource>(item.variable, item.layout, std::move(marking)));
  return *source;
}

std::shared_ptr<const Subset> GraphBuilder::subset_of(const VariablePlan& plan, const std::string& cuts) {
  const Collection::Item& item = *plan.field->item;
  const Variable& variable = item.variable;
  auto& subset = subsets_[{item.target.packer.get(), cuts + describe(variable.record_shape())}];
  if (subset) return subset;

  const Cells& cells = *item.layout.cells();
  const std::size_t first =
      cells.dimensions.empty() ? 0 : variable.layout_first - (variable.has_records() ? 1 : 0);
  const auto cell_cuts = std::span(plan.cuts).subspan(first, cells.dimensions.size());
  const auto [layout, is_new] = layouts_.try_emplace({&cells, key_of(cell_cuts)}, item.layout.plain());
  if (is_new && !selects_all(cells, cell_cuts))
    layout->second = Layout(std::make_shared<Cells>(selected_cells(cells, cell_cuts)), {});
  subset = std::make_shared<Subset>(variable, item.layout, plan.cuts, layout->second);
  return subset;
}

Node& GraphBuilder::add(const VariablePlan& plan, const Windows& windows, const std::string& state) {
  FieldSource& source = source_of(plan);
  const std::string cuts = key_of(plan.cuts);
  Node& selected = graph_.share(source, "select " + cuts, nullptr,
                                [&] { return std::make_unique<Select>(source, subset_of(plan, cuts)); });
  if (plan.field->is_fixed())
    return graph_.share(selected, "fixed", nullptr, [&] { return std::make_unique<FixedValues>(selected); });
  if (plan.is_reduced()) {
    const Operation operation = plan.operation.value();
    return graph_.share(selected, cat(name_of(operation), ' ', state), &windows,
                        [&] { return std::make_unique<TimeReduction>(selected, windows, operation, time_); });
  }
  const auto kind = plan.operation ? Snapshot::Kind::instant : Snapshot::Kind::last_step;
  return graph_.share(selected, plan.operation ? "instant" : "last step", &windows,
                      [&] { return std::make_unique<Snapshot>(selected, windows, kind, time_); });
}

}  // namespace sluice::internal::client
