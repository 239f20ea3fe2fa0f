#include "client/streams/plan/stream_plan.hpp"

#include <algorithm>

#include "client/streams/plan/cf_references.hpp"
#include "client/streams/plan/unused_fields.hpp"
#include "protocol/time/path_template.hpp"

namespace sluice::internal::client {
namespace {

/// A stream has a time coordinate of its own, which takes the place of this one.
bool is_time(const Variable& field) { return field.has_records() && field.name == field.dimensions[0].name; }

class Planner {
 public:
  explicit Planner(const Fields& fields) : in_order_(fields) {
    for (const auto& [id, field] : fields) fields_[field.variable().name] = &field;
    for (const auto& [name, field] : fields_) {
      const Variable& own = field->variable();
      if (std::ranges::count(own.dimensions, name, &Dimension::name) > 0) axes_.insert(name);
      for (std::string& each : named_in(own.attributes, {"bounds", "climatology"})) bounds_.insert(each);
      for (std::string& coordinate : named_in(own.attributes, {"coordinates"})) {
        if (const auto found = fields_.find(coordinate); found != fields_.end()) {
          for (std::string& bounds : named_in(found->second->variable().attributes, {"bounds"}))
            auxiliary_.insert(std::move(bounds));
        }
        auxiliary_.insert(std::move(coordinate));
      }
    }
  }

  void plan(StreamPlan& stream) const {
    const StreamRule& rule = *stream.rule;
    const bool is_apart = PathTemplate(rule.path_template()).has("field");
    for (const OutputRule& output : outputs_of(stream)) {
      if (stream.files.empty() || is_apart) stream.files.push_back({is_apart ? output.variable() : "", {}});
      stream.files.back().variables.push_back(variable(rule, output));
    }
    for (FilePlan& file : stream.files) {
      const std::size_t listed = file.variables.size();
      add_referred_fields(rule, file);
      for (std::size_t i = 0; i < file.variables.size() && stream.part == Part::in_ensemble; ++i) {
        VariablePlan& plan = file.variables[i];
        const std::string& name = plan.field->variable().name;
        const bool is_coordinate = auxiliary_.contains(name) || axes_.contains(name);
        plan.is_per_member = !plan.field->is_fixed() || (i < listed && !is_coordinate);
      }
    }
  }

 private:
  /// The stream's entries that this context is to write.
  std::vector<OutputRule> outputs_of(StreamPlan& stream) const {
    const StreamRule& rule = *stream.rule;
    std::vector<OutputRule> outputs;
    if (!rule.content.outputs) {
      for (const auto& [id, field] : in_order_) {
        if (!field.is_fixed() && !is_time(field.variable()))
          outputs.push_back({rule.place, field.variable().name});
      }
      return outputs;
    }
    const OutputRule* unknown = nullptr;
    for (const OutputRule& output : *rule.content.outputs) {
      if (fields_.contains(output.field)) {
        outputs.push_back(output);
      } else if (!output.is_optional) {
        stream.absent_fields.push_back(output.field);
        if (unknown == nullptr) unknown = &output;
      }
    }
    if (unknown == nullptr || rule.pools_fields(stream.part == Part::in_coupling)) return outputs;
    // A stream that names no context is for those that have its fields. If this one has some of them, or
    // nearly the same names, the stream is meant for it, and a name is misspelt.
    if (rule.contexts.empty() && outputs.empty() &&
        std::ranges::none_of(stream.absent_fields, [&](const auto& name) { return has_near_miss(name); }))
      return {};
    throw unknown_field(*unknown, in_order_);
  }

  [[nodiscard]] bool has_near_miss(const std::string& name) const {
    return std::ranges::any_of(fields_, [&](const auto& entry) { return is_near_miss(name, entry.first); });
  }

  [[nodiscard]] VariablePlan variable(const StreamRule& rule, const OutputRule& output) const {
    VariablePlan plan{fields_.at(output.field), output};
    const Variable& field = plan.field->variable();
    if (field.has_records() && field.type != Type::text && !auxiliary_.contains(field.name))
      plan.operation = output.operation.value_or(rule.content.operation);
    // A layout may leave cells out. CF allows no _FillValue on a coordinate variable, or on bounds.
    plan.needs_fill = plan.operation || (field.layout != no_layout && field.type != Type::text &&
                                         !axes_.contains(field.name) && !bounds_.contains(field.name));
    for (const auto& [name, length] : field.record_shape()) {
      const auto slice = std::ranges::find(rule.content.slices, name, &Slice::dimension);
      Cut& cut = plan.cuts.emplace_back(Cut{0, length});
      if (slice == rule.content.slices.end()) continue;
      if (const auto failure = attempt([&] { cut = slice->of(cut.count); }))
        throw Error(Code::invalid, rule.place, ".select: ", failure->message);
    }
    plan.check();
    return plan;
  }

  /// Adds whatever the file's variables refer to, and whatever that refers to.
  void add_referred_fields(const StreamRule& rule, FilePlan& file) const {
    std::map<std::string, const Field*> present;
    for (const VariablePlan& plan : file.variables) present[plan.name()] = plan.field;
    for (std::size_t i = 0; i < file.variables.size(); ++i) {
      const VariablePlan plan = file.variables[i];
      std::vector<Attribute> attributes = plan.field->variable().attributes;
      for (const Attribute& extra : plan.rule.attributes) set_attribute(attributes, extra);
      std::vector<std::string> names = referred_names(attributes);
      for (const Dimension& dimension : plan.field->variable().record_shape())
        names.push_back(dimension.name);
      for (const std::string& name : names) {
        const auto found = fields_.find(name);
        if (found == fields_.end() || is_time(found->second->variable())) continue;
        const auto [entry, is_new] = present.emplace(name, found->second);
        if (is_new) file.variables.push_back(variable(rule, {rule.place, name}));
        if (entry->second != found->second) {
          throw Error(Code::invalid, plan.rule.place, ": variable ", quote(plan.name()),
                      " refers to the field ", quote(name),
                      ", which would collide with the variable of that name");
        }
      }
    }
  }

  const Fields& in_order_;
  std::map<std::string, const Field*> fields_;
  std::set<std::string> axes_;       ///< The coordinate variables, which are named like their dimensions.
  std::set<std::string> auxiliary_;  ///< The auxiliary coordinates, and their bounds.
  std::set<std::string> bounds_;
};

/// Throws if `select` names a dimension that none of the stream's variables has.
void check_slices(const StreamPlan& stream) {
  if (stream.files.empty() || stream.rule->pools_fields(stream.part == Part::in_coupling)) return;
  std::set<std::string> known;
  for (const FilePlan& file : stream.files) {
    for (const VariablePlan& plan : file.variables) {
      for (const Dimension& dimension : plan.field->variable().record_shape()) known.insert(dimension.name);
    }
  }
  for (const Slice& slice : stream.rule->content.slices) {
    if (known.contains(slice.dimension)) continue;
    throw Error(Code::invalid, stream.rule->place,
                ".select: none of the stream's fields has a fixed dimension ", quote(slice.dimension),
                suggest(slice.dimension, {known.begin(), known.end()}));
  }
}

}  // namespace

bool FilePlan::has_records() const {
  return std::ranges::any_of(variables, [](const VariablePlan& plan) { return !plan.field->is_fixed(); });
}

bool FilePlan::has_reductions() const { return std::ranges::any_of(variables, &VariablePlan::is_reduced); }

bool StreamPlan::has_reductions() const { return std::ranges::any_of(files, &FilePlan::has_reductions); }

std::optional<Part> part_in(const StreamRule& rule, const ContextSetup& setup) {
  if (!rule.may_apply_to(setup.name)) return std::nullopt;
  const std::string name = setup.options_of(rule).group;
  if (name.empty()) return Part::alone;
  const GroupRule* group = setup.rules.find_group(name);
  if (group != nullptr && std::ranges::count(group->members, setup.name) == 0) return std::nullopt;
  return group != nullptr && group->is_coupled ? Part::in_coupling : Part::in_ensemble;
}

std::vector<StreamPlan> plan_streams(const ContextSetup& setup, const Fields& fields) {
  const Planner planner(fields);
  std::vector<StreamPlan> streams;
  for (const StreamRule& rule : setup.streams) {
    const auto part = part_in(rule, setup);
    if (!part) continue;
    StreamPlan& stream = streams.emplace_back(StreamPlan{&rule, setup.options_of(rule), *part});
    planner.plan(stream);
    check_slices(stream);
  }
  require_some_output(setup, fields, streams);
  return streams;
}

}  // namespace sluice::internal::client
