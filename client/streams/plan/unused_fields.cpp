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

std::string likeliest_cause(const ContextSetup& setup, const Fields& fields,
                            const std::vector<StreamPlan>& streams) {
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

Error unknown_field(const OutputRule& output, const Fields& fields) {
  return {Code::invalid,
          output.place,
          ": unknown field ",
          quote(output.field),
          fields.empty() ? "; the context has defined none." : suggest(output.field, names_of(fields)),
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
  if (fields.empty() || std::ranges::any_of(streams, is_answer)) return;
  throw Error(Code::invalid, "no stream takes any field of the context ", quote(setup.name),
              ", so nothing would be written. ", likeliest_cause(setup, fields, streams),
              " To run it without output, add a stream with {context: ", printable(setup.name),
              ", fields: []}.");
}

}  // namespace sluice::internal::client
