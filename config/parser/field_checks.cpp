#include "config/parser/field_checks.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "protocol/time/path_template.hpp"

namespace sluice::internal::config {
namespace {

template <class... Parts>
Error invalid_at(const std::string& place, const Parts&... parts) {
  return {Code::invalid, place, ": ", parts...};
}

void check_grid(const GridRule& grid) {
  const bool is_regular = grid.latitudes > 0 || grid.longitudes > 0 || !grid.region.empty();
  if (int{is_regular} + int{!grid.stations.empty()} + int{!grid.map_file.empty()} != 1)
    throw invalid_at(grid.place, "a grid has either 'lat' and 'lon', or 'points', or 'weights'");
  if (is_regular && (grid.latitudes == 0 || grid.longitudes == 0))
    throw invalid_at(grid.place, "it needs both 'lat' and 'lon', the numbers of cells on the whole globe");
  if (!grid.map_file.empty() && grid.given_method)
    throw invalid_at(grid.place, "the map file decides the method, so leave out 'method'");
  if (!grid.stations.empty() && grid.method() == RegridMethod::conservative)
    throw invalid_at(grid.place, "a station has no area, so its method is nearest or bilinear");
}

void check_input(InputRule& input) {
  if (input.path.empty()) throw invalid_at(input.place, "it lacks the key 'path'");
  if (input.variable.empty()) input.variable = input.name;
  if (input.method && !input.map_file.empty())
    throw invalid_at(input.place, "the map file decides the method, so leave out 'method'");
  if (PathTemplate(input.path).has("stream"))
    throw invalid_at(input.place, "an input's path cannot have {stream}");
}

void check_levels(LevelsRule& levels, const std::string& place) {
  const std::vector<double>& values = levels.values;
  if (levels.along.empty() || values.empty()) throw invalid_at(place, "'levels' needs 'along' and 'values'");
  if (levels.coordinate.empty()) levels.coordinate.text = levels.along;
  if (std::ranges::adjacent_find(values, std::greater_equal()) != values.end() &&
      std::ranges::adjacent_find(values, std::less_equal()) != values.end())
    throw invalid_at(place, "the values of 'levels' must rise or fall, since they become a coordinate");
  if (levels.is_logarithmic && std::ranges::min(values) <= 0)
    throw invalid_at(place, "with 'scale: log', the values of 'levels' must be above zero");
}

void check_grid_name(const FieldRules& rules, const Located& grid) {
  if (grid.empty() || find_rule(rules.grids, grid.text) != nullptr) return;
  std::vector<std::string> names;
  for (const GridRule& each : rules.grids) names.push_back(each.name);
  throw invalid_at(grid.place(), "unknown grid ", quote(grid.text),
                   names.empty() ? "; define it under 'grids'" : suggest(grid.text, names));
}

void check_weights(const Located& weights, Operation operation) {
  if (!weights.empty() && name_of(operation) != "mean")
    throw invalid_at(weights.place(),
                     "only a mean takes weights; otherwise multiply by them in an expression");
}

void check_derived(const FieldRules& rules, DerivedRule& rule) {
  const bool reduces = rule.every || !rule.over.empty();
  if (int{!rule.expression.empty()} + int{rule.every.has_value()} + int{!rule.over.empty()} +
          int{rule.levels.has_value()} + int{!rule.grid.empty()} !=
      1) {
    throw invalid_at(
        rule.place,
        "a derived field is one step, so it has exactly one of 'expr', 'every', 'over', 'levels' and "
        "'grid'. For several steps, give each a name");
  }
  if (rule.expression.empty() == rule.field.empty())
    throw invalid_at(rule.place, rule.field.empty() ? "it lacks the key 'field'"
                                                    : "'expr' names its own fields, so leave out 'field'");
  if (!reduces && (rule.operation || !rule.weights.empty()))
    throw invalid_at(rule.place, "'operation' and 'weights' go with 'every' or 'over'");
  if (rule.offset &&
      (!rule.every || rule.every->is_steps() || (rule.offset->months() > 0 && rule.every->months() == 0)))
    throw invalid_at(rule.place, "'offset' needs an 'every' that is a time, and in months if the offset is");
  if (rule.every && !rule.operation) rule.operation = Operation::instant;
  const std::vector<std::string> over_space{"mean", "sum", "min", "max"};
  if (!rule.over.empty() &&
      (!rule.operation || std::ranges::count(over_space, name_of(*rule.operation)) == 0))
    throw invalid_at(rule.place, "'over' needs an 'operation', which is mean, sum, min or max");
  if (reduces) check_weights(rule.weights, rule.operation.value());
  if (rule.levels) check_levels(*rule.levels, rule.place);
  check_grid_name(rules, rule.grid);
  if (rule.operands().empty()) throw invalid_at(rule.expression.place(), "it names no field");
}

/// Throws if windows of this length would mostly have no value of a field that `source` makes.
void require_no_shorter(const std::string& place, Period every, const DerivedRule& source) {
  const Period own = source.every.value();
  const auto longest = [](Period period) { return period.length() + period.months() * 31 * one_day; };
  const bool is_shorter = every.is_steps() ? every.count < (own.is_steps() ? own.count : 2)
                                           : longest(every) < (own.months() > 0 && every.months() == 0
                                                                   ? own.months() * 30 * one_day
                                                                   : longest(own));
  if (is_shorter) {
    throw invalid_at(place, "it has a window every ", format_period(every), ", but ", quote(source.name),
                     " has a value only every ", format_period(own), "; make its windows at least as long");
  }
}

/// Follows the chains of derived fields, and finds at which times each field exists.
class Chains {
 public:
  explicit Chains(const FieldRules& rules) : rules_(rules) {
    for (const DerivedRule& rule : rules.derived) follow(rule);
  }

  /// The rule whose windows give the field its times. It is null if they are the model's own.
  [[nodiscard]] const DerivedRule* windows_of(const std::string& name) const {
    const auto found = known_.find(name);
    return found == known_.end() ? nullptr : found->second.windows;
  }

 private:
  struct Chain {
    std::int64_t length = 1;
    const DerivedRule* windows = nullptr;
  };

  Chain follow(const DerivedRule& rule) {
    if (const auto found = known_.find(rule.name); found != known_.end()) return found->second;
    path_.push_back(rule.name);
    Chain chain;
    for (const Located& operand : rule.operands()) {
      const DerivedRule* next = find_rule(rules_.derived, operand.text);
      if (next == nullptr) continue;
      if (const auto first = std::ranges::find(path_, next->name); first != path_.end()) {
        throw invalid_at(operand.place(),
                         "the derived fields form a cycle: ", printable(join({first, path_.end()}, " -> ")),
                         " -> ", printable(next->name),
                         next == &rule ? ". Give the result a name of its own" : "");
      }
      const Chain before =
          std::ssize(path_) < limits::chain_length ? follow(*next) : Chain{limits::chain_length};
      chain.length = std::max(chain.length, before.length + 1);
      if (chain.length > limits::chain_length)
        throw Error(Code::limit, operand.place(),
                    ": the chain of derived fields is longer than the limit of ", limits::chain_length);
      if (before.windows != nullptr) chain.windows = before.windows;
    }
    if (rule.every && chain.windows != nullptr) require_no_shorter(rule.place, *rule.every, *chain.windows);
    if (rule.every) chain.windows = &rule;
    path_.pop_back();
    return known_[rule.name] = chain;
  }

  const FieldRules& rules_;
  std::map<std::string, Chain> known_;
  std::vector<std::string> path_;
};

void check_use(const FieldRules& rules, const Chains& chains, StreamRule& stream) {
  check_grid_name(rules, stream.content.grid);
  if (!stream.content.outputs) return;
  std::vector<const DerivedRule*> windows;
  for (OutputRule& output : *stream.content.outputs) {
    check_grid_name(rules, output.grid);
    check_weights(output.weights, output.operation.value_or(stream.content.operation));
    if (output.levels) check_levels(*output.levels, output.place);
    windows.push_back(chains.windows_of(output.field));
  }
  // By default a stream has a record whenever its fields have values.
  const auto is_like_first = [&](const DerivedRule* each) {
    return each != nullptr && each->timing().windows_text() == windows[0]->timing().windows_text();
  };
  Timing& timing = stream.timing;
  if (timing.every.is_steps() && timing.every.count == 1 && !windows.empty() &&
      std::ranges::all_of(windows, is_like_first)) {
    timing.every = windows[0]->timing().every;
    if (timing.offset.count == 0) timing.offset = windows[0]->timing().offset;
  }
  for (const DerivedRule* each : windows) {
    if (each != nullptr) require_no_shorter(stream.place, timing.cycle.value_or(timing.every), *each);
  }
}

}  // namespace

void check_field_rules(Settings& settings) {
  FieldRules& rules = settings.fields;
  std::ranges::for_each(rules.grids, check_grid);
  std::ranges::for_each(rules.inputs, check_input);
  for (DerivedRule& rule : rules.derived) check_derived(rules, rule);
  const Chains chains(rules);
  for (StreamRule& stream : settings.streams) check_use(rules, chains, stream);
}

void check_field_names(const Settings& settings, std::vector<std::string> names) {
  for (const DerivedRule& rule : settings.fields.derived) names.push_back(rule.name);
  const auto require = [&](const Located& field, const std::string& place) {
    if (field.text != pi_name && std::ranges::count(names, field.text) == 0)
      throw invalid_at(field.source.empty() ? place : field.place(), "unknown field ", quote(field.text),
                       suggest(field.text, names));
  };
  for (const DerivedRule& rule : settings.fields.derived) {
    for (const Located& operand : rule.operands()) require(operand, rule.place);
  }
  for (const InputRule& input : settings.fields.inputs) require({input.name}, input.place);
  for (const StreamRule& stream : settings.streams) {
    for (const OutputRule& output : stream.content.outputs.value_or(std::vector<OutputRule>{})) {
      for (const Located& operand : output.is_optional ? std::vector<Located>{} : operands_of(output))
        require(operand, output.place);
    }
  }
}

}  // namespace sluice::internal::config
