#include "daemon/core/alignment/call_tracker.hpp"

#include <algorithm>

#include "protocol/text/notation.hpp"

namespace sluice::internal::daemon {
namespace {

/// Two descriptions of the same item, one for each rank.
using TwoDescriptions = std::pair<std::string, std::string>;

/// Finds the first position at which two lists differ, and describes the item that each has there.
template <class Item, class Describe>
TwoDescriptions describe_difference(const std::vector<Item>& ours, const std::vector<Item>& theirs,
                                    const std::string& absent, const Describe& describe) {
  const auto [our, their] = std::ranges::mismatch(ours, theirs);
  return {our == ours.end() ? absent : describe(*our), their == theirs.end() ? absent : describe(*their)};
}

TwoDescriptions describe_difference(const std::vector<Attribute>& ours, const std::vector<Attribute>& theirs,
                                    const std::string& owner) {
  return describe_difference(ours, theirs, "no further attribute" + owner, [&](const Attribute& attribute) {
    return cat("attribute ", quote(attribute.name), owner, " = ", describe_values(attribute));
  });
}

TwoDescriptions describe_difference(const Schema& ours, const Schema& theirs) {
  const auto signature = [](const Variable& variable) {
    return cat("variable ", quote(variable.name), " of type ", name_of(variable.type), " and shape ",
               describe(variable.dimensions),
               variable.layout == no_layout ? "" : cat(" on layout ", variable.layout));
  };
  const auto heading = [](const Schema& schema) {
    return cat("the name ", quote(schema.name), ", format ", name_of(schema.options.format), ", existing ",
               name_of(schema.options.existing), " and sync ", schema.options.sync ? "true" : "false",
               schema.options.group.empty() ? "" : " in the group " + quote(schema.options.group));
  };
  if (heading(ours) != heading(theirs)) return {heading(ours), heading(theirs)};
  if (ours.attributes != theirs.attributes)
    return describe_difference(ours.attributes, theirs.attributes, "");
  const auto [our, their] = std::ranges::mismatch(ours.variables, theirs.variables);
  if (our != ours.variables.end() && their != theirs.variables.end() &&
      signature(*our) == signature(*their)) {
    return describe_difference(our->attributes, their->attributes, " of variable " + quote(our->name));
  }
  if (ours.variables != theirs.variables)
    return describe_difference(ours.variables, theirs.variables, "no further variable", signature);
  return describe_difference(
      ours.dimensions, theirs.dimensions, "no further dimension", [](const Dimension& dimension) {
        return cat("dimension ", quote(dimension.name), " of length ", dimension.length);
      });
}

std::string describe_part(const Hyperslab& part) {
  std::vector<std::string> ranges;
  for (std::size_t d = 0; d < std::min(part.start.size(), part.count.size()); ++d)
    ranges.push_back(cat(part.count[d], " from ", index_text(part.start[d])));
  return cat("the hyperslab ", dimension_list(ranges), " of ");
}

std::string describe_read(const Read& read) {
  std::string text = "start " + describe(read.target);
  if (!read.target.variable) return text;
  for (const auto& [dimension, start, count] : read.target.selections)
    text += cat(", ", count, " from ", index_text(start), " along ", quote(dimension));
  return cat(text, " as ", name_of(read.decoding.type));
}

}  // namespace

void CallTracker::follow(const Call& call) {
  if (const auto* begin = std::get_if<Begin>(&call)) {
    Entry& entry = collections_[begin->collection];
    if (begin->schema) entry.schema = std::make_shared<const Schema>(*begin->schema);
    ++entry.frames;
  } else if (const auto* release = std::get_if<Release>(&call)) {
    collections_.erase(release->id);
  }
}

std::shared_ptr<const Schema> CallTracker::schema_of(Id collection) const {
  const auto found = collections_.find(collection);
  return found == collections_.end() ? nullptr : found->second.schema;
}

std::string CallTracker::collection_name(Id collection) const {
  const auto schema = schema_of(collection);
  return "collection " + (schema ? quote(schema->name) : cat(collection));
}

std::string CallTracker::frame_name(Id collection) const {
  const auto found = collections_.find(collection);
  return cat("frame ", index_text(found == collections_.end() ? 0 : found->second.frames - 1), " of ",
             collection_name(collection));
}

std::string CallTracker::describe_put(const Round& round, std::size_t slab) const {
  const auto schema = schema_of(round.collection);
  const auto variable =
      slab < round.slabs.size() ? static_cast<std::size_t>(round.slabs[slab].variable) : SIZE_MAX;
  const bool is_known = schema && variable < schema->variables.size();
  return cat("put ", round.within ? describe_part(*round.within) : "",
             is_known ? "variable " + quote(schema->variables[variable].name) : "no further variable", " in ",
             frame_name(round.collection));
}

std::string CallTracker::describe(const Call& call) const {
  const auto describe_begin = [&](const Begin& begin) {
    const auto found = collections_.find(begin.collection);
    return cat("begin frame ", index_text(found == collections_.end() ? 0 : found->second.frames), " of ",
               begin.schema ? "collection " + quote(begin.schema->name) : collection_name(begin.collection),
               " at path ", quote(begin.path),
               begin.record == next_record ? "" : cat(", record ", index_text(begin.record)));
  };
  return std::visit(
      Overloaded{
          [](const OpenContext&) { return cat("connect"); },
          [](const PlanLayout& plan) { return cat("define a layout, with id ", plan.layout); },
          [](const DefineLayout& layout) {
            return "define a layout of shape " + internal::describe(layout.dimensions);
          },
          [](const Release& release) { return cat("free id ", release.id); }, describe_begin,
          [&](const Round& round) { return describe_put(round, 0); },
          [&](const FailFrame& fail) { return "fail " + frame_name(fail.collection); },
          [&](const Commit& commit) {
            return (commit.discard ? "disconnect without committing " : "commit ") +
                   frame_name(commit.collection);
          },
          [&](const Close& close) { return "close the file of " + collection_name(close.collection); },
          [](const Barrier&) { return cat("make the put or the read that the other ranks are in"); },
          [](const ControlRequest& request) { return internal::describe(request); },
          [](const Declare& declare) { return "start the streams of the group " + quote(declare.group); },
          [](const CloseContext&) { return cat("disconnect"); },
          [](const Read& read) { return describe_read(read); }},
      call);
}

std::string CallTracker::disagreement(const RankRequest& minority, const RankRequest& majority) const {
  const Call& ours = minority.request.call;
  const Call& theirs = majority.request.call;
  TwoDescriptions calls{describe(ours), describe(theirs)};
  if (std::holds_alternative<Round>(ours) && std::holds_alternative<Round>(theirs)) {
    const auto& our = std::get<Round>(ours);
    const auto& their = std::get<Round>(theirs);
    const std::size_t slab = std::ranges::mismatch(our.slabs, their.slabs).in1 - our.slabs.begin();
    calls = {describe_put(our, slab), describe_put(their, slab)};
  } else if (std::holds_alternative<Begin>(ours) && calls.first == calls.second) {
    const auto schema_in = [&](const Call& call) {
      const auto& begin = std::get<Begin>(call);
      const auto known = schema_of(begin.collection);
      return begin.schema.value_or(known ? *known : Schema{});
    };
    const Schema schema = schema_in(ours);
    const auto [our, their] = describe_difference(schema, schema_in(theirs));
    return cat("the ranks disagree about collection ", quote(schema.name), ": rank ", minority.rank, " has ",
               our, ", but rank ", majority.rank, " has ", their);
  }
  if (std::holds_alternative<Read>(ours) && calls.first == calls.second)
    calls.second = "do so with another layout or other hints";
  return cat("the ranks disagree: rank ", minority.rank, " went on to ", calls.first, ", but rank ",
             majority.rank, " to ", calls.second, ". Every rank must make the same calls in the same order");
}

}  // namespace sluice::internal::daemon
