#include "daemon/catalog.hpp"

#include <algorithm>

#include "protocol/notation.hpp"

namespace sluice::daemon {
namespace {

/// Two descriptions of the same item, one for each rank.
using Contrast = std::pair<std::string, std::string>;

/// The first position at which two lists differ, described for each.
template <class Item, class Describe>
Contrast contrast(const std::vector<Item>& ours, const std::vector<Item>& theirs, const std::string& absent,
                  const Describe& describe) {
  const auto [our, their] = std::ranges::mismatch(ours, theirs);
  return {our == ours.end() ? absent : describe(*our), their == theirs.end() ? absent : describe(*their)};
}

Contrast contrast(const std::vector<Attribute>& ours, const std::vector<Attribute>& theirs,
                  const std::string& owner) {
  return contrast(ours, theirs, "no further attribute" + owner, [&](const Attribute& attribute) {
    return cat("attribute ", quote(attribute.name), owner, " = ", describe_values(attribute));
  });
}

Contrast contrast(const Schema& ours, const Schema& theirs) {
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
  if (ours.attributes != theirs.attributes) return contrast(ours.attributes, theirs.attributes, "");
  const auto [our, their] = std::ranges::mismatch(ours.variables, theirs.variables);
  if (our != ours.variables.end() && their != theirs.variables.end() &&
      signature(*our) == signature(*their)) {
    return contrast(our->attributes, their->attributes, " of variable " + quote(our->name));
  }
  if (ours.variables != theirs.variables)
    return contrast(ours.variables, theirs.variables, "no further variable", signature);
  return contrast(ours.dimensions, theirs.dimensions, "no further dimension", [](const Dimension& dimension) {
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
  std::string text = "start " + describe(read.subject);
  if (!read.subject.variable) return text;
  for (const auto& [dimension, start, count] : read.subject.selections)
    text += cat(", ", count, " from ", index_text(start), " along ", quote(dimension));
  return cat(text, " as ", name_of(read.decoding.type));
}

}  // namespace

void Catalog::follow(const Call& call) {
  if (const auto* begin = std::get_if<Begin>(&call)) {
    Entry& entry = collections_[begin->collection];
    if (begin->schema) entry.schema = std::make_shared<const Schema>(*begin->schema);
    ++entry.frames;
  } else if (const auto* release = std::get_if<Release>(&call)) {
    collections_.erase(release->id);
  }
}

std::shared_ptr<const Schema> Catalog::schema_of(Id collection) const {
  const auto found = collections_.find(collection);
  return found == collections_.end() ? nullptr : found->second.schema;
}

std::string Catalog::collection_name(Id collection) const {
  const auto schema = schema_of(collection);
  return "collection " + (schema ? quote(schema->name) : cat(collection));
}

std::string Catalog::frame_name(Id collection) const {
  const auto found = collections_.find(collection);
  return cat("frame ", index_text(found == collections_.end() ? 0 : found->second.frames - 1), " of ",
             collection_name(collection));
}

std::string Catalog::describe_put(const Round& round, std::size_t slab) const {
  const auto schema = schema_of(round.collection);
  const auto variable =
      slab < round.slabs.size() ? static_cast<std::size_t>(round.slabs[slab].variable) : SIZE_MAX;
  const bool is_known = schema && variable < schema->variables.size();
  return cat("put ", round.within ? describe_part(*round.within) : "",
             is_known ? "variable " + quote(schema->variables[variable].name) : "no further variable", " in ",
             frame_name(round.collection));
}

std::string Catalog::describe(const Call& call) const {
  const auto describe_begin = [&](const Begin& begin) {
    const auto found = collections_.find(begin.collection);
    return cat("begin frame ", index_text(found == collections_.end() ? 0 : found->second.frames), " of ",
               begin.schema ? "collection " + quote(begin.schema->name) : collection_name(begin.collection),
               " at path ", quote(begin.path),
               begin.record == next_record ? "" : cat(", record ", index_text(begin.record)));
  };
  return std::visit(
      Overloaded{
          [](const Hello&) { return cat("connect"); },
          [](const PlanLayout& plan) { return cat("define a layout, with id ", plan.layout); },
          [](const DefineLayout& layout) {
            return "define a layout of shape " + protocol::describe(layout.dimensions);
          },
          [](const Release& release) { return cat("free id ", release.id); }, describe_begin,
          [&](const Round& round) { return describe_put(round, 0); },
          [&](const Spoil& spoil) { return "fail " + frame_name(spoil.collection); },
          [&](const Commit& commit) {
            return (commit.discard ? "disconnect without committing " : "commit ") +
                   frame_name(commit.collection);
          },
          [&](const Close& close) { return "close the file of " + collection_name(close.collection); },
          [](const Rendezvous&) { return cat("make the put or the read that the other ranks are in"); },
          [](const Errand& errand) { return protocol::describe(errand); },
          [](const Declare& declare) { return "start the streams of the group " + quote(declare.group); },
          [](const Goodbye&) { return cat("disconnect"); },
          [](const Read& read) { return describe_read(read); }},
      call);
}

std::string Catalog::disagreement(const Offer& odd, const Offer& usual) const {
  const Call& ours = odd.request.call;
  const Call& theirs = usual.request.call;
  Contrast calls{describe(ours), describe(theirs)};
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
    const auto [our, their] = contrast(schema, schema_in(theirs));
    return cat("the ranks disagree about collection ", quote(schema.name), ": rank ", odd.rank, " has ", our,
               ", but rank ", usual.rank, " has ", their);
  }
  if (std::holds_alternative<Read>(ours) && calls.first == calls.second)
    calls.second = "do so with another layout or other hints";
  return cat("the ranks disagree: rank ", odd.rank, " went on to ", calls.first, ", but rank ", usual.rank,
             " to ", calls.second, ". Every rank must make the same calls in the same order");
}

}  // namespace sluice::daemon
