#include "config/parser/groups.hpp"

#include <algorithm>
#include <iomanip>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/wire/control_requests.hpp"

namespace sluice::internal::config {
namespace {

/// "m{01..12}" stands for m01 to m12, as in a shell.
void add_members(std::vector<std::string>& members, const std::string& word) {
  if (std::ssize(word) > limits::name_bytes) check_name("member", word);
  const std::size_t open = word.find('{');
  if (open == std::string::npos) return members.push_back(word);
  const std::size_t dots = word.find("..", open);
  const std::size_t close = word.find('}', dots);
  if (close == std::string::npos)
    throw Error(Code::invalid, quote(word), " is not a range of names, such as 'm{01..12}'");
  const std::string low = word.substr(open + 1, dots - open - 1);
  const std::int64_t first = parse_integer(low, 0, INT32_MAX);
  const std::int64_t last = parse_integer(word.substr(dots + 2, close - dots - 2), first, INT32_MAX);
  for (std::int64_t number = first; number <= last && std::ssize(members) <= limits::members; ++number) {
    add_members(members, cat(word.substr(0, open), std::setfill('0'), std::setw(static_cast<int>(low.size())),
                             number, word.substr(close + 1)));
  }
}

Key group_section(GroupRule& group) {
  const auto set_members = [&group](const std::vector<Key::Scalar>& scalars) {
    group.members.clear();
    for (const Key::Scalar& scalar : scalars) {
      for (const std::string& word : split_names(scalar.text)) add_members(group.members, word);
    }
    check_members(group.members);
  };
  return section(
      group.name, "A group.",
      {{.name = "members",
        .help = {"Names of contexts, or ranges of them. Their order gives each its index.",
                 "m{01..20}",
                 {},
                 true},
        .set_all = set_members},
       choice("kind", group.is_coupled, {"ensemble", "coupled"},
              "An ensemble has a member dimension. The parts of a coupled model bring their own fields."),
       value("wait_for", group.wait_for, parse_interval,
             {"How long after the first member the last may connect.", "1 h"})});
}

}  // namespace

Key groups_section(std::vector<GroupRule>& groups) {
  const auto group = [&groups](const std::string& name) {
    check_name("group", name);
    const auto found = std::ranges::find(groups, name, &GroupRule::name);
    if (found != groups.end()) return group_section(*found);
    if (std::ssize(groups) == limits::groups)
      throw Error(Code::limit, "too many groups: the limit is ", limits::groups);
    return group_section(groups.emplace_back(GroupRule{name}));
  };
  return {.name = "groups", .help = {"Contexts that write files together."}, .named = group};
}

void check_groups(const Settings& settings) {
  std::vector<std::string> names;
  for (const GroupRule& group : settings.rules.groups) {
    if (group.members.empty())
      throw Error(Code::invalid, "groups.", printable(group.name), ": it lacks the key 'members'");
    names.push_back(group.name);
  }
  for (const StreamRule& rule : settings.streams) {
    const auto& name = rule.file.group;
    // Any other name is taken for that of a group which the programs form.
    const auto is_meant = [&](const std::string& each) { return is_near_miss(name.value(), each); };
    if (name && settings.rules.find_group(*name) == nullptr && std::ranges::any_of(names, is_meant))
      throw Error(Code::invalid, rule.place, ".group: unknown group ", quote(*name), suggest(*name, names));
  }
}

}  // namespace sluice::internal::config
