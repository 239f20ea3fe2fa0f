#include "client/streams/plan/unused_fields.hpp"

#include <algorithm>

namespace sluice::internal::client {
namespace {

std::vector<std::string> names_of(const Fields& fields) {
  std::vector<std::string> names;
  for (const auto& [id, field] : fields) names.push_back(field.variable().name);
  return names;
}

/// The contexts that the YAML's streams are for, by name or through a group.
std::vector<std::string> other_contexts(const ContextSetup& setup) {
  std::set<std::string> names;
  for (const StreamRule& rule : setup.streams) {
    names.insert(rule.contexts.begin(), rule.contexts.end());
    if (const GroupRule* group = setup.rules.find_group(setup.options_of(rule).group))
      names.insert(group->members.begin(), group->members.end());
  }
  names.erase(setup.name);
  return {names.begin(), names.end()};
}

/// Whether the context only reads inputs, or a stream that would take its fields has been switched off.
bool is_meant_to_be_silent(const ContextSetup& setup, const Fields& fields) {
  const FieldRules& rules = setup.field_rules;
  const std::vector<std::string> names = names_of(fields);
  const auto is_input = [&](const std::string& name) { return find_rule(rules.inputs, name) != nullptr; };
  const auto is_no_output = [&](const auto& entry) {
    return entry.second.is_fixed() || is_input(entry.second.variable().name);
  };
  const auto would_take_some = [&](const StreamRule& rule) {
    std::vector<Located> listed;
    for (const OutputRule& output : rule.content.outputs.value_or(std::vector<OutputRule>{}))
      listed.push_back({output.field});
    const auto is_own = [&](const Located& each) { return std::ranges::count(names, each.text) > 0; };
    return rule.may_apply_to(setup.name) &&
           (listed.empty() || std::ranges::any_of(rules.model_fields_of(listed), is_own));
  };
  const bool reads_only = std::ranges::any_of(names, is_input) &&
                          (setup.streams.empty() || std::ranges::all_of(fields, is_no_output));
  return reads_only || std::ranges::any_of(rules.disabled_streams, would_take_some);
}

std::string likeliest_cause(const ContextSetup& setup, const Fields& fields,
                            const std::vector<StreamPlan>& streams) {
  if (const auto& inputs = setup.field_rules.inputs; setup.streams.empty() && !inputs.empty())
    return cat(inputs[0].place, " names no field either; did you mean ",
               quote(nearest(inputs[0].name, names_of(fields))), '?');
  if (setup.streams.empty()) return "The configuration has no streams; give the daemon a YAML with -c.";
  std::vector<std::string> causes;
  if (const std::vector<std::string> others = other_contexts(setup); !others.empty()) {
    causes.push_back(cat("There are streams for ", some_of(others), "; did you mean ",
                         quote(nearest(setup.name, others)), " for ", quote(setup.name), '?'));
  }
  const auto lacks_fields = [](const StreamPlan& stream) { return !stream.absent_fields.empty(); };
  if (const auto stream = std::ranges::find_if(streams, lacks_fields); stream != streams.end()) {
    const std::string& wanted = stream->absent_fields.front();
    causes.push_back(cat(stream->rule->place, " wants the field ", quote(wanted), "; did you mean ",
                         quote(nearest(wanted, names_of(fields))), '?'));
  }
  return causes.empty() ? "A stream without 'fields' takes only those that have the time dimension."
                        : join(causes, " ");
}

}  // namespace

Error unknown_field(const OutputRule& output, const Located& name, const Fields& fields) {
  return {Code::invalid,
          name.source.empty() ? output.place : name.place(),
          ": unknown field ",
          quote(name.text),
          fields.empty() ? "; the context has defined none." : suggest(name.text, names_of(fields)),
          " (If it may be absent, write {field: ",
          printable(output.field),
          ", optional: true}.)"};
}

void require_some_output(const ContextSetup& setup, const Fields& fields,
                         const std::vector<StreamPlan>& streams) {
  const auto is_answer = [](const StreamPlan& stream) {
    const StreamRule& rule = *stream.rule;
    const bool is_named = !rule.contexts.empty() || stream.part != Part::alone;
    return !stream.files.empty() || (is_named && rule.content.outputs && stream.absent_fields.empty());
  };
  if (fields.empty() || std::ranges::any_of(streams, is_answer) || is_meant_to_be_silent(setup, fields))
    return;
  throw Error(Code::invalid, "no stream takes any field of the context ", quote(setup.name),
              ", so nothing would be written. ", likeliest_cause(setup, fields, streams),
              " To run it without output, add a stream with {context: ", printable(setup.name),
              ", fields: []}.");
}

}  // namespace sluice::internal::client
