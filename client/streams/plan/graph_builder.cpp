#include "client/streams/plan/graph_builder.hpp"

#include <algorithm>
#include <span>
#include <variant>

#include "client/streams/graph/cf_attributes.hpp"
#include "client/streams/steps/arithmetic.hpp"
#include "client/streams/steps/fixed_values.hpp"
#include "client/streams/steps/levels.hpp"
#include "client/streams/steps/redistribute.hpp"
#include "client/streams/steps/snapshot.hpp"
#include "client/streams/steps/space_reduction.hpp"
#include "client/streams/steps/time_reduction.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::client {
namespace {

std::string key_of(std::span<const Cut> cuts) {
  std::string key;
  for (const auto& [start, count, stride] : cuts) key += cat(start, ':', count, ':', stride, ' ');
  return key;
}

ArrayDescription with_type(ArrayDescription array, Type type) {
  array.type = type;
  return array;
}

Operand operand_of(Node& node, const Field& field) {
  return {&node, field.variable().name, field.is_fixed()};
}

}  // namespace

template <class Kind, class... Arguments>
Node& GraphBuilder::add_computation(const Computation::Setup& setup, const Arguments&... arguments) {
  Node& node = graph_.add(std::make_unique<Kind>(setup, arguments...), setup.windows);
  node.connect_inputs(*setup.operands.front().node);
  return node;
}

FieldSource& GraphBuilder::source_of(const Field& field, std::vector<Attribute> marking) {
  FieldSource*& source = sources_[&field][encode(marking)];
  if (source != nullptr) return *source;
  Node* const maker = field.derivation ? &derived(field) : nullptr;
  source =
      &graph_.add(std::make_unique<FieldSource>(field.variable(), field.item->layout, std::move(marking)));
  if (maker != nullptr) maker->connect(*source);
  return *source;
}

std::shared_ptr<const Subset> GraphBuilder::subset_of(const VariablePlan& plan, const std::string& key) {
  const Collection::Item& item = *plan.field->item;
  const Variable& variable = item.variable;
  auto& subset = subsets_[{item.target.packer.get(), key + describe(variable.record_shape())}];
  if (subset) return subset;
  const Cells& cells = *item.layout.cells();
  const std::vector<Dimension> shape = plan.selected_shape();
  const std::size_t first =
      cells.dimensions.empty() ? 0 : variable.layout_first - (variable.has_records() ? 1 : 0);
  const auto cell_cuts = std::span(plan.cuts).subspan(first, cells.dimensions.size());
  const auto dimensions = std::span(shape).subspan(first, cells.dimensions.size());
  const auto [layout, is_new] =
      layouts_.try_emplace({&cells, key_of(cell_cuts) + describe(dimensions)}, item.layout.plain());
  if (is_new && !std::ranges::equal(dimensions, cells.dimensions)) {
    const auto own =
        std::make_shared<Cells>(selects_all(cells, cell_cuts) ? cells : selected_cells(cells, cell_cuts));
    own->dimensions.assign(dimensions.begin(), dimensions.end());
    own->id = no_layout;
    layout->second = Layout(own, {});
  }
  subset = std::make_shared<Subset>(variable, item.layout, plan.cuts, shape, layout->second);
  return subset;
}

Node& GraphBuilder::selected(const VariablePlan& plan) {
  FieldSource& source = source_of(*plan.field, plan.marking_attributes());
  const std::string key = key_of(plan.cuts) + describe(plan.selected_shape());
  return graph_.share(source, "select " + key, nullptr,
                      [&] { return std::make_unique<Select>(source, subset_of(plan, key)); });
}

Node& GraphBuilder::whole(const Field& field) {
  return selected({&field, {}, std::nullopt, whole_cuts(field.shape())});
}

const Windows* GraphBuilder::windows_of(const Field& field) {
  const auto timing = timing_of(field);
  if (!timing) return nullptr;
  const Windows*& known = windows_[timing->windows_text()];
  if (known == nullptr) {
    Windows windows({.name = field.variable().name, .timing = *timing}, setup_.clock, true);
    if (setup_.restore_windows) setup_.restore_windows(*timing, windows);
    known = &graph_.share(windows);
  }
  return known;
}

Operand GraphBuilder::broadcast(Node& node, const Field& field, const ArrayDescription& array) {
  const ArrayDescription& own = node.array();
  const bool is_local = have_same_cells(own.layout, array.layout);
  Operand operand = operand_of(node, field);
  if (is_local && own.shape == array.shape) return operand;
  const auto [known, is_new] =
      operands_.try_emplace({&node, array.layout.cells().get(), describe(array.shape)});
  if (!is_new) return known->second;

  const std::vector<Stretch> indices = project(array, strides_in(own.shape, array.shape));
  const std::vector<Range> wanted = is_local ? std::vector<Range>{} : distinct_indices(indices);
  if (!is_local) {
    const ArrayDescription fetched{Type::f64, {}, own.layout, total_count(wanted)};
    operand.node =
        &add_computation<Redistribute>({graph_, "", fetched, {operand}, windows_of(field)}, wanted);
  }
  operand.view =
      std::make_shared<Sampler>((is_local ? IndexTable(own) : IndexTable(wanted)).positions_of(indices));
  return known->second = operand;
}

/// It is the mean of the weighted values, divided by the mean of their weights.
Node& GraphBuilder::weighted_mean(const VariablePlan& plan, const Windows& windows,
                                  const std::string& state) {
  Node& values = selected(plan);
  const VariablePlan& of_weights = *plan.weights;
  const std::vector operands{operand_of(values, *plan.field),
                             broadcast(selected(of_weights), *of_weights.field, values.array())};
  const Operation mean = plan.operation.value();
  std::vector<Operand> means;
  for (const char* text : {"value * weight", "is_missing(value) ? missing : weight"}) {
    const Computation::Setup setup{graph_, plan.rule.place, with_type(values.array(), Type::f64), operands,
                                   windows_of(*plan.field)};
    Node& terms = graph_.share(values, cat(text, ' ', operands[1].node), setup.windows, [&] {
      return std::make_unique<Arithmetic>(setup, parse_expression(text), Type::f64);
    });
    means.push_back(
        {&graph_.share(terms, "mean " + state, &windows,
                       [&] { return std::make_unique<TimeReduction>(terms, windows, mean, setup_.time); }),
         plan.name()});
  }
  const auto attributes = [&values, &windows, mean, time = setup_.time,
                           name = of_weights.field->variable().name] {
    auto result = reduced_attributes(values.attributes(), values.array().type, mean, time,
                                     windows.day_parts().is_cycle());
    note_weights(result, name);
    return result;
  };
  const ArrayDescription array =
      with_type(values.array(), definition_of(mean).result_type(values.array().type));
  Node& quotient = add_computation<Arithmetic>({graph_, plan.rule.place, array, means, &windows, attributes},
                                               parse_expression("a / b"), Type::f64);
  states_[&quotient] = {{means[0].node, ""}, {means[1].node, "_divisor"}};
  return quotient;
}

Node& GraphBuilder::over_time(const VariablePlan& plan, const Windows& windows, const std::string& state) {
  Node& input = selected(plan);
  if (plan.field->is_fixed())
    return graph_.share(input, "fixed", nullptr, [&] { return std::make_unique<FixedValues>(input); });
  if (plan.weights) return weighted_mean(plan, windows, state);
  if (plan.accumulates()) {
    const Operation operation = plan.operation.value();
    Node& node = graph_.share(input, cat(name_of(operation), ' ', state), &windows, [&] {
      return std::make_unique<TimeReduction>(input, windows, operation, setup_.time);
    });
    states_[&node] = {{&node, ""}};
    return node;
  }
  using enum Snapshot::Kind;
  const auto kind = !plan.operation ? last_step : (plan.follows_windows ? whole_window : instant);
  return graph_.share(input, cat("snapshot ", static_cast<int>(kind)), &windows,
                      [&] { return std::make_unique<Snapshot>(input, windows, kind, setup_.time); });
}

Node& GraphBuilder::regridded(const Operand& input, const Regridding& regridding, const Windows* windows) {
  const std::vector<const Field*> coordinates =
      regridding.coordinates ? regridding.coordinates->fields : std::vector<const Field*>{};
  RegridWeights*& weights = weights_[{&regridding.target, coordinates}];
  if (weights == nullptr)
    weights = &graph_.add(std::make_unique<RegridWeights>(graph_, regridding, setup_.memory_bytes));
  for (const Field* coordinate : coordinates)
    source_of(*coordinate);  // A field with a source cannot be freed.
  Node& source = *input.node;
  return graph_.share(source, cat("regrid ", weights), windows, [&] {
    const Type type = source.array().type;
    const ArrayDescription array =
        array_on(regridding.target.result_type(type), regridding.shape_of(source.array().shape),
                 regridding.target.layout);
    const auto attributes = [&source, regridding, type] {
      return regridding.attributes_of(source.attributes(), type);
    };
    return std::make_unique<Regrid>(
        Computation::Setup{graph_, regridding.place, array, {input}, windows, attributes}, *weights,
        regridding.dimensions);
  });
}

Node& GraphBuilder::derived(const Field& field) {
  Node*& node = derived_[&field];
  if (node != nullptr) return *node;
  const Derivation& derivation = *field.derivation;
  const Windows* const windows = windows_of(field);
  const ArrayDescription array = array_on(field.variable().type, field.shape(), field.item->layout);
  const auto setup = [&](const std::vector<const Field*>& fields, const ArrayDescription& cells) {
    Computation::Setup result{graph_, derivation.place, array, {}, windows};
    for (const Field* each : fields) {
      if (each != nullptr) result.operands.push_back(broadcast(whole(*each), *each, cells));
    }
    return result;
  };
  node = std::visit(
      Overloaded{[&](const Derivation::ByExpression& step) {
                   return &add_computation<Arithmetic>(setup(step.operands, array), step.expression,
                                                       array.type);
                 },
                 [&](const Derivation::OverTime& step) {
                   Node* const result = &over_time(step.plan, *windows, "derived");
                   derived_windows_.push_back({&derivation, windows, result});
                   return result;
                 },
                 [&](const Derivation::OverSpace& step) {
                   return &add_computation<SpaceReduction>(
                       setup({step.field, step.weights}, whole(*step.field).array()), step.operation,
                       step.weights != nullptr);
                 },
                 [&](const Derivation::ToLevels& step) {
                   const ArrayDescription columns = array_on(Type::f64, step.field->shape(), step.columns);
                   return &add_computation<Levels>(setup({step.field, step.coordinate}, columns), step.rule,
                                                   columns, step.along);
                 },
                 [&](const Derivation::ToGrid& step) {
                   return &regridded(operand_of(whole(*step.field), *step.field), step.regridding, windows);
                 }},
      derivation.step);
  return *node;
}

Node& GraphBuilder::add(const VariablePlan& plan, const Windows& windows, const std::string& state) {
  Node& node = over_time(plan, windows, state);
  if (!plan.regridding) return node;
  Node& result =
      regridded(operand_of(node, *plan.field), *plan.regridding, plan.field->is_fixed() ? nullptr : &windows);
  states_[&result] = state_of(node);
  return result;
}

std::vector<StatefulNode> GraphBuilder::state_of(const Node& node) const {
  const auto found = states_.find(&node);
  return found == states_.end() ? std::vector<StatefulNode>{} : found->second;
}

}  // namespace sluice::internal::client
