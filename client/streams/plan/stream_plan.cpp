#include "client/streams/plan/stream_plan.hpp"

#include <algorithm>

#include "client/streams/plan/file_planner.hpp"
#include "client/streams/plan/unused_fields.hpp"
#include "protocol/time/path_template.hpp"

namespace sluice::internal::client {
namespace {

/// A stream has a time coordinate of its own, which takes the place of this one.
bool is_time(const Variable& field) { return field.has_records() && field.name == field.dimensions[0].name; }

/// The stream's entries that this context is to write.
std::vector<OutputRule> outputs_of(StreamPlan& stream, const FieldCatalogue& catalogue) {
  const StreamRule& rule = *stream.rule;
  const Fields& fields = catalogue.model_fields();
  std::vector<OutputRule> outputs;
  if (!rule.content.outputs) {
    for (const auto& [id, field] : fields) {
      if (!field.is_fixed() && !is_time(field.variable()))
        outputs.push_back({rule.place, field.variable().name});
    }
    return outputs;
  }
  std::optional<Error> unknown;
  bool has_some = false;
  for (const OutputRule& output : *rule.content.outputs) {
    const auto [defined, absent] = catalogue.needs_of(operands_of(output));
    has_some = has_some || !defined.empty();
    if (absent.empty()) outputs.push_back(output);
    if (absent.empty() || output.is_optional) continue;
    stream.absent_fields.push_back(output.field);
    const auto is_near = [&](const auto& entry) {
      return is_near_miss(absent[0].text, entry.second.variable().name);
    };
    has_some = has_some || std::ranges::any_of(fields, is_near);
    if (!unknown) unknown = unknown_field(output, absent[0], fields);
  }
  if (!unknown || rule.pools_fields(stream.part == Part::in_coupling)) return outputs;
  // A stream that names no context is for those that have its fields. If this one has some of them, or nearly
  // the same names, the stream is meant for it, and a name is misspelt.
  if (rule.contexts.empty() && !has_some) return {};
  throw Error(*unknown);
}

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

std::vector<StreamPlan> plan_streams(const ContextSetup& setup, FieldCatalogue& fields) {
  const FilePlanner planner(fields);
  std::vector<StreamPlan> streams;
  for (const StreamRule& rule : setup.streams) {
    const auto part = part_in(rule, setup);
    if (!part) continue;
    StreamPlan& stream = streams.emplace_back(StreamPlan{&rule, setup.options_of(rule), *part});
    const bool is_apart = PathTemplate(rule.path_template()).has("field");
    const std::vector<OutputRule> outputs = outputs_of(stream, fields);
    for (std::size_t first = 0, count = is_apart ? 1 : outputs.size(); first < outputs.size();
         first += count) {
      stream.files.push_back(
          {is_apart ? outputs[first].variable() : "",
           planner.variables_of(rule, std::span(outputs).subspan(first, count), *part == Part::in_ensemble)});
    }
    check_slices(stream);
  }
  require_some_output(setup, fields.model_fields(), streams);
  return streams;
}

}  // namespace sluice::internal::client
