#include "daemon/core/files/group_header.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "daemon/core/files/append_rules.hpp"
#include "protocol/base/error.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr const char* members_attribute = "sluice_members";
constexpr const char* incomplete_attribute = "sluice_incomplete_members";
constexpr const char* records_attribute = "sluice_member_records";
constexpr const char* owner_attribute = "sluice_member";
constexpr const char* sole_writer_attribute = "sluice_sole_writer";
constexpr const char* runs_attribute = "sluice_member_runs";
constexpr const char* short_attribute = "sluice_cut_short";
constexpr std::string_view index_title = "index of the member in the attribute sluice_members";

bool is_reserved(const Attribute& attribute) {
  constexpr std::array names{members_attribute,     incomplete_attribute, records_attribute, owner_attribute,
                             sole_writer_attribute, runs_attribute,       short_attribute};
  return std::ranges::count(names, attribute.name) > 0;
}

void remove_attribute(std::vector<Attribute>& attributes, std::string_view name) {
  std::erase_if(attributes, [&](const Attribute& each) { return each.name == name; });
}

/// Reads an attribute that has one number for each member. If it is absent or malformed, every member gets
/// `otherwise`.
std::vector<std::int32_t> numbers_of_members(const Schema& header, const char* name, std::int32_t otherwise) {
  std::vector<std::int32_t> numbers(members_of(header).size(), otherwise);
  const Attribute* saved = find_attribute(header.attributes, name);
  if (saved != nullptr && saved->type == Type::i32 &&
      saved->values.size() == numbers.size() * sizeof numbers[0])
    std::memcpy(numbers.data(), saved->values.data(), saved->values.size());
  return numbers;
}

void add_missing(std::vector<Attribute>& attributes, const std::vector<Attribute>& more) {
  for (const Attribute& each : more) {
    if (!is_reserved(each) && find_attribute(attributes, each.name) == nullptr) attributes.push_back(each);
  }
}

/// Returns a member's variable as the file stores it, with the member dimension if it has one.
Variable in_file(const Variable& own, std::int64_t members) {
  Variable variable{
      .name = own.name, .type = own.type, .dimensions = own.dimensions, .encoding = own.encoding};
  add_missing(variable.attributes, own.attributes);
  if (own.member_axis)
    variable.dimensions.insert(variable.dimensions.begin() + *own.member_axis,
                               {std::string(member_dimension), members});
  return variable;
}

std::string shape_of(const Variable& variable) {
  return cat(name_of(variable.type), describe(variable.dimensions));
}

/// Merges one member's definition into a header.
class Merger {
 public:
  Merger(Schema header, const std::string& member) : header_(std::move(header)), member_(member) {}

  Schema merge(const Schema& definition) && {
    const std::int64_t members = std::ssize(members_of(header_));
    std::map<std::string, std::size_t> positions;
    for (std::size_t i = 0; i < header_.variables.size(); ++i) positions[header_.variables[i].name] = i;
    std::vector<Dimension> dimensions = definition.dimensions;
    for (const Variable& own : definition.variables) {
      Variable variable = in_file(own, members);
      if (own.member_axis && dimensions.size() == definition.dimensions.size())
        dimensions.push_back({std::string(member_dimension), members});
      const auto known = positions.find(own.name);
      known == positions.end() ? header_.variables.push_back(std::move(variable))
                               : merge(header_.variables[known->second], variable);
    }
    for (const Dimension& dimension : dimensions) merge(dimension, members);
    add_missing(header_.attributes, definition.attributes);
    if (const auto failure = attempt([&] { check_schema(header_); }))
      throw Error(failure->code, "with the definitions of the member ", quote(member_), ", ",
                  failure->message);
    return std::move(header_);
  }

 private:
  [[nodiscard]] Error disagreement(const std::string& ours, const std::string& theirs) const {
    return {Code::mismatch, "the members disagree: ", quote(member_), " has ",
            ours,           ", but the group has ",   theirs};
  }

  void merge(Variable& known, const Variable& own) const {
    const std::string target = "variable " + quote(own.name);
    if (known.type != own.type || known.dimensions != own.dimensions)
      throw disagreement(cat(target, " as ", shape_of(own)), "it as " + shape_of(known));
    if (const std::string owner = owner_of(known); !owner.empty() && owner != member_)
      throw disagreement(target, cat("it as one that ", quote(owner), " alone writes"));
    const auto fill_of = [](const Variable& each) { return describe_values({"", each.type, each.fill()}); };
    if (known.fill() != own.fill())
      throw disagreement(cat("the _FillValue ", fill_of(own), " for ", target), fill_of(known));
    if (const auto found = difference_in_meaning(own, known))
      throw disagreement(cat(found->ours, " as attribute ", quote(found->attribute), " of ", target),
                         found->theirs);
    std::vector<Attribute> more = own.attributes;
    remove_attribute(more, fill_attribute);
    add_missing(known.attributes, more);
  }

  void merge(const Dimension& own, std::int64_t members) {
    const auto text = [](const Dimension& each) {
      return cat("dimension ", quote(each.name),
                 each.length == unlimited ? " unlimited" : cat(" of length ", each.length));
    };
    if (own.name == member_dimension && own.length != members)
      throw disagreement(text(own), cat(members, " members"));
    for (const Dimension& known : header_.dimensions) {
      if (known == own) return;
      if (known.name == own.name || (known.length == unlimited && own.length == unlimited))
        throw disagreement(text(own), text(known));
    }
    header_.dimensions.push_back(own);
  }

  Schema header_;
  const std::string& member_;
};

/// Adds the coordinate variable of the member dimension, if the header needs it.
Schema with_member_index(Schema header) {
  const auto dimension = std::ranges::find(header.dimensions, member_dimension, &Dimension::name);
  if (dimension == header.dimensions.end() ||
      std::ranges::count(header.variables, member_dimension, &Variable::name) > 0)
    return header;
  header.variables.push_back({.name = dimension->name,
                              .type = Type::i32,
                              .dimensions = {*dimension},
                              .attributes = {Attribute::of_text("standard_name", "realization"),
                                             Attribute::of_text("long_name", index_title)}});
  return header;
}

/// Returns a text that is equal for any two definitions that a file could not tell apart.
std::string signature_of(const Schema& definition) {
  std::string text = describe(definition.dimensions);
  for (const Variable& variable : definition.variables) {
    text += cat('/', variable.name, shape_of(variable), variable.member_axis.value_or(-1),
                describe_values({"", variable.type, variable.fill()}));
    for (const char* name : meaning_attributes) {
      if (const Attribute* found = find_attribute(variable.attributes, name))
        text += name + describe_values(*found);
    }
  }
  return text;
}

/// Sorts the contributions into sets with equal definitions. The largest set comes first.
std::vector<std::vector<const Contribution*>> sort_by_definition(
    const std::vector<Contribution>& contributions) {
  std::vector<std::vector<const Contribution*>> alike_sets;
  std::map<std::string, std::size_t> indices;
  for (const Contribution& each : contributions) {
    if (each.definition == nullptr) continue;
    const auto [entry, is_new] = indices.emplace(signature_of(*each.definition), alike_sets.size());
    (is_new ? alike_sets.emplace_back() : alike_sets[entry->second]).push_back(&each);
  }
  std::ranges::stable_sort(alike_sets, std::greater(), [](const auto& alike) { return alike.size(); });
  return alike_sets;
}

}  // namespace

Schema agree_on_header(const std::vector<Contribution>& contributions, const FileOptions& options) {
  const auto alike_sets = sort_by_definition(contributions);
  Schema header{.name = "group",
                .options = alike_sets.empty() ? options : alike_sets[0][0]->definition->options};
  std::vector<std::string> names;
  std::vector<MemberProgress> progress;
  bool is_open_ended = false;  // A member may still come, and write any of the variables.
  for (const Contribution& each : contributions) {
    names.push_back(each.member);
    progress.push_back({.is_closed = each.has_no_part ? 1 : 0});
    is_open_ended = is_open_ended || (each.definition == nullptr && !each.has_no_part && each.may_come);
    if (each.definition == nullptr) continue;
    header.options.sync = header.options.sync || each.definition->options.sync;
    if (each.definition->options.existing == Existing::resume) header.options.existing = Existing::resume;
  }
  header.attributes = {Attribute::of_text(members_attribute, join(names, " "))};
  std::map<std::string, std::vector<std::string>> writers;
  for (const auto& alike : alike_sets) {
    const auto& [member, definition, has_no_part, may_come] = *alike.front();
    // Members whose definition does not fit get their error when they begin the file.
    attempt([&] { header = Merger(header, member).merge(*definition); });
    for (const Variable& variable : definition->variables)
      writers[variable.name].insert(writers[variable.name].end(), alike.size(), member);
  }
  for (Variable& variable : header.variables) {
    if (const auto& own = writers.at(variable.name); own.size() == 1 && !member_axis_of(variable)) {
      variable.attributes.push_back(
          Attribute::of_text(is_open_ended ? sole_writer_attribute : owner_attribute, own.front()));
    }
  }
  return with_progress(with_member_index(std::move(header)), progress, 0);
}

Schema with_member(Schema header, const Schema& definition, const std::string& member) {
  const std::size_t known = header.variables.size();
  header = Merger(std::move(header), member).merge(definition);
  for (Variable& added : std::span(header.variables).subspan(known)) {
    if (is_common(added)) added.attributes.push_back(Attribute::of_text(sole_writer_attribute, member));
  }
  return with_member_index(std::move(header));
}

Schema with_changes(Schema header, const std::vector<std::int32_t>& positions, const Schema& before,
                    const Schema& after) {
  const auto change = [](std::vector<Attribute>& file, const std::vector<Attribute>& from,
                         const std::vector<Attribute>& to) {
    std::erase_if(file, [&](const Attribute& each) {
      return !is_reserved(each) && find_attribute(from, each.name) != nullptr &&
             find_attribute(to, each.name) == nullptr;
    });
    for (const Attribute& each : to) {
      if (!is_reserved(each) && std::ranges::count(from, each) == 0) set_attribute(file, each);
    }
  };
  change(header.attributes, before.attributes, after.attributes);
  for (std::size_t i = 0; i < positions.size(); ++i)
    change(header.variables[positions[i]].attributes, before.variables[i].attributes,
           after.variables[i].attributes);
  return header;
}

std::vector<std::string> members_of(const Schema& header) {
  return split_words(text_of(header.attributes, members_attribute));
}

std::vector<MemberProgress> progress_of(const Schema& header, std::int64_t records) {
  const std::vector<std::string> members = members_of(header);
  const std::vector<std::string> incomplete = split_words(text_of(header.attributes, incomplete_attribute));
  const std::vector<std::int32_t> counts = numbers_of_members(header, records_attribute, -1);
  // If the counts do not match the file, another program has changed it, and nothing in it may be filled.
  const bool are_consistent =
      !counts.empty() && std::ranges::min(counts) >= 0 && std::ranges::max(counts) == records;
  std::vector<MemberProgress> progress;
  for (std::size_t i = 0; i < members.size(); ++i) {
    progress.push_back({.records = are_consistent ? counts[i] : records,
                        .is_closed = std::ranges::count(incomplete, members[i]) == 0 ? 1 : 0});
  }
  return progress;
}

Schema with_progress(Schema header, const std::vector<MemberProgress>& progress, std::int64_t records) {
  const std::vector<std::string> members = members_of(header);
  std::vector<std::string> incomplete;
  std::vector<std::int32_t> counts;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto is_written_by_member = [&](const Variable& each) {
      return each.has_records() && (member_axis_of(each) || owner_of(each) == members[i]);
    };
    const MemberProgress& own = progress.at(i);
    const bool falls_short =
        own.records < records && std::ranges::any_of(header.variables, is_written_by_member);
    if (own.is_closed == 0 || falls_short) incomplete.push_back(members[i]);
    counts.push_back(static_cast<std::int32_t>(std::min(own.records, records)));
  }
  set_attribute(header.attributes, Attribute::of_text(incomplete_attribute, join(incomplete, " ")));
  set_attribute(header.attributes, Attribute::of_numbers(records_attribute, Type::i32, counts));
  return header;
}

bool has_part(const Schema& header, const std::string& member, const MemberProgress& progress) {
  return progress.records > 0 || std::ranges::any_of(header.variables, [&](const Variable& each) {
           return member_axis_of(each) || owner_of(each) == member || sole_writer_of(each) == member;
         });
}

std::vector<std::int32_t> runs_of(const Schema& header) {
  return numbers_of_members(header, runs_attribute, 0);
}

Schema with_runs(Schema header, const std::vector<std::int32_t>& runs) {
  set_attribute(header.attributes, Attribute::of_numbers(runs_attribute, Type::i32, runs));
  return header;
}

bool ends_short(const Schema& definition) {
  return find_attribute(definition.attributes, short_attribute) != nullptr;
}

std::vector<std::string> members_ending_short(const Schema& header) {
  return split_words(text_of(header.attributes, short_attribute));
}

Schema with_members_ending_short(Schema header, const std::vector<std::string>& members) {
  remove_attribute(header.attributes, short_attribute);
  if (!members.empty()) header.attributes.push_back(Attribute::of_text(short_attribute, join(members, " ")));
  return header;
}

std::string sole_writer_of(const Variable& variable) {
  return text_of(variable.attributes, sole_writer_attribute);
}

Schema without_sole_writer(Schema header, std::int32_t variable) {
  remove_attribute(header.variables[variable].attributes, sole_writer_attribute);
  return header;
}

std::optional<std::size_t> member_axis_of(const Variable& variable) {
  const auto shape = variable.record_shape();
  const auto found = std::ranges::find(shape, member_dimension, &Dimension::name);
  return found == shape.end() ? std::nullopt : std::optional<std::size_t>(found - shape.begin());
}

std::string owner_of(const Variable& variable) { return text_of(variable.attributes, owner_attribute); }
bool is_common(const Variable& variable) { return !member_axis_of(variable) && owner_of(variable).empty(); }

bool is_member_index(const Variable& variable) {
  return variable.name == member_dimension && variable.type == Type::i32 && variable.dimensions.size() == 1 &&
         text_of(variable.attributes, "long_name") == index_title;
}

}  // namespace sluice::internal::daemon
