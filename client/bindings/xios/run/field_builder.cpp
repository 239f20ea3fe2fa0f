#include "client/bindings/xios/run/field_builder.hpp"

#include <algorithm>

#include "client/streams/steps/arithmetic.hpp"
#include "config/xios/formula.hpp"
#include "protocol/base/limits.hpp"

namespace sluice::internal::xios {

FieldBuilder::FieldBuilder(Graph& graph, FileEnvironment& environment)
    : graph_(graph),
      environment_(environment),
      transformer_(
          graph, environment.grids,
          [this](const Element& user, const std::string& id) { return values_named(user, id); },
          environment.context.setup().buffer_bytes) {}

FieldValues FieldBuilder::values_of(const Element& field) {
  const ActiveField& active = build(field);
  if (active.read != nullptr) active.read->read_always();
  return active.values;
}

FieldValues FieldBuilder::values_named(const Element& user, const std::string& id) {
  return values_of(*placing_errors(user.place(), [&] { return &user.definitions().at("field", id); }));
}

FieldValues FieldBuilder::source_of(const Element& field, ActiveField& active) {
  const auto input = inputs_.find(&field);
  if (input == inputs_.end() && field.reference() != nullptr) return values_of(*field.reference());
  const auto elements = GridElements::of_field(field);
  if (!elements) throw field.error("it needs a grid_ref, a domain_ref, an axis_ref or a scalar_ref");
  const Grid& grid = environment_.grids.grid(*elements);
  if (input != inputs_.end() && active.read == nullptr) {
    active.read = &graph_.add(std::make_unique<ReadField>(environment_, *input->second, field, grid));
  } else if (input == inputs_.end() && active.sent == nullptr) {
    active.sent = &graph_.add(std::make_unique<SentField>(field, grid, environment_.clock));
  }
  Node* const node = active.read != nullptr ? static_cast<Node*>(active.read) : active.sent;
  return {node, &grid, grid.mask,
          field.flag("detect_missing_value") || (active.read != nullptr && active.read->is_packed())};
}

FileField FieldBuilder::filtered(FieldValues values, const Element& field, const TimeSpan& every) {
  TimeFilter& filter = add_node(graph_, *values.node,
                                std::make_unique<TimeFilter>(*values.node, environment_.clock, field, every));
  values.node = &filter;
  values.is_nan_missing = values.is_nan_missing || field.flag("detect_missing_value");
  return {&field, std::move(values), &filter};
}

FieldValues FieldBuilder::evaluate(const Element& field, const Expression& formula, ActiveField& active) {
  // The windows of '@' are as long as the field's freq_op, whose default for an instant is its file's.
  const auto output = output_frequencies_.find(&field);
  const bool is_instant_in_file = output != output_frequencies_.end() && field.text("operation") == "instant";
  const TimeSpan every =
      field.span("freq_op").value_or(is_instant_in_file ? output->second : TimeSpan::steps(1));
  std::vector<FieldValues> operands;
  for (const auto& [name, offset] : formula.operands) {
    const bool is_over_time = name.starts_with('@');
    const std::string id = name.substr(is_over_time ? 1 : 0);
    const bool is_own = id == "this" || id == field.id();
    operands.push_back(is_own ? source_of(field, active) : values_named(field, id));
    if (!is_over_time) continue;
    const Element* operand = is_own ? field.reference() : &field.definitions().at("field", id);
    if (operand == nullptr) operand = &field;
    FieldValues& shared = over_time_[{operands.back().node, operand, format_span(every)}];
    if (shared.node == nullptr) shared = filtered(operands.back(), *operand, every).values;
    operands.back() = shared;
  }
  if (operands.empty()) throw field.error("its expression names no field");
  FieldValues result{nullptr, operands.front().grid};
  std::vector<Node*> inputs;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].grid->count != result.grid->count) {
      throw field.error("on rank ", environment_.context.setup().rank, ", ", quote(formula.operands[0].name),
                        " has ", result.grid->count, " points and ", quote(formula.operands[i].name), " has ",
                        operands[i].grid->count, ", so its expression cannot combine them");
    }
    inputs.push_back(operands[i].node);
    result.is_nan_missing = result.is_nan_missing || operands[i].is_nan_missing;
  }
  result.node = &add_computation<client::Arithmetic>(graph_, field, local_array(result.grid->count), inputs,
                                                     formula, Type::f64, client::Arithmetic::Infinity::kept);
  // A comparison would otherwise give a masked cell a value.
  for (const FieldValues& each : operands) {
    if (!each.mask || std::ranges::find(operands, each.mask, &FieldValues::mask)->node != each.node) continue;
    result = transformer_.with_mask(result, each.mask);
  }
  return result;
}

const ActiveField& FieldBuilder::build(const Element& field) {
  if (std::ranges::count(path_, &field) > 0) {
    std::vector<std::string> ids;
    for (auto each = std::ranges::find(path_, &field); each != path_.end(); ++each)
      ids.push_back(quote((*each)->id()));
    throw field.error("it is made from itself: ", join(ids, " -> "), " -> ", ids.front());
  }
  const auto [entry, is_new] = fields_.try_emplace(&field);
  ActiveField& active = entry->second;
  if (!is_new) return active;
  active.number = std::ssize(fields_);
  if (std::ssize(path_) == limits::xml_chain_length)
    throw field.error("it is made in more steps than the limit of ", limits::xml_chain_length);
  path_.push_back(&field);
  auto formula = formula_of(field);
  if (formula) substitute_variables(*formula, field);
  FieldValues values = formula ? evaluate(field, *formula, active) : source_of(field, active);
  for (const std::string& id : split_words(replace_all(field.text("grid_path").value_or(""), ",", " "))) {
    const Element* grid = placing_errors(field.place(), [&] { return &field.definitions().at("grid", id); });
    values = transformer_.to_grid(values, GridElements::of_grid(*grid), field);
  }
  const auto grid = GridElements::of_field(field);
  active.values = grid ? transformer_.to_grid(values, *grid, field) : values;
  path_.pop_back();
  return active;
}

FileField FieldBuilder::add_output(const Element& field) {
  return filtered(values_of(field), field, output_frequencies_.at(&field));
}

void FieldBuilder::add_receiver(const Element& field) {
  const FieldValues& values = build(field).values;
  ActiveField& active = fields_.at(&field);
  if (active.received != nullptr) return;
  active.received = &graph_.add(std::make_unique<ReceivedField>(field, *values.grid, environment_.clock));
  values.node->connect(*active.received);
}

}  // namespace sluice::internal::xios
