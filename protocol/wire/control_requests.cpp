#include "protocol/wire/control_requests.hpp"

#include <set>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal {

std::string describe(const ControlRequest& request) {
  const std::string name = quote(request.name);
  return std::visit(
      Overloaded{[&](const Invite& invite) {
                   return cat("invite ", quote(join(invite.members, " ")), " to the group ", name);
                 },
                 [&](const Join&) { return "answer the invitation to the group " + name; },
                 [&](const Fence&) { return "fence the group " + name; },
                 [&](const Leave& leave) {
                   return cat(leave.dissolves ? "dissolve" : "leave", " the group ", name);
                 },
                 [&](const Publish&) { return "publish the key " + name; },
                 [&](const Withdraw&) { return "withdraw the key " + name; },
                 [&](const Lookup&) { return "look up the key " + name; },
                 [&](const RaiseEvent&) { return "raise the event " + name; },
                 [](const ReportStreams&) { return cat("start or end its streams, with the same fields"); }},
      request.operation);
}

void check_members(const std::vector<std::string>& members) {
  if (members.empty()) throw Error(Code::invalid, "a group needs at least one member");
  if (std::ssize(members) > limits::members)
    throw Error(Code::limit, "too many members: the limit is ", limits::members);
  std::set<std::string_view> seen;
  for (const std::string& member : members) {
    check_name("context", member);
    if (split_words(member).size() != 1)
      throw Error(Code::invalid, "the member ", quote(member), " has a space in its name");
    if (!seen.insert(member).second)
      throw Error(Code::invalid, "the member ", quote(member), " is listed twice");
  }
}

void check_control_request(const ControlRequest& request) {
  const auto check_text = [&](std::string_view kind, std::int64_t most_value_bytes) {
    if (request.name.empty() || !is_utf8(request.name))
      throw Error(Code::invalid, "the ", kind, ' ', quote(request.name), " is empty, or is not UTF-8");
    if (std::ssize(request.name) > limits::name_bytes)
      throw Error(Code::limit, "the ", kind, " is longer than the limit of ", limits::name_bytes, " bytes");
    if (std::ssize(request.value) > most_value_bytes) {
      throw Error(Code::limit, "the value of the ", kind, ' ', quote(request.name), " is over the limit of ",
                  format_size(most_value_bytes));
    }
  };
  const auto check_duration = [](Duration duration) {
    if (duration < Duration::zero() || duration > limits::duration)
      throw Error(Code::limit, "a wait cannot be that long");
  };
  check_duration(request.timeout);
  std::visit(Overloaded{[&](const Invite& invite) {
                          check_name("group", request.name);
                          check_members(invite.members);
                        },
                        [&](const Publish&) { check_text("key", limits::value_bytes); },
                        [&](const Withdraw&) { check_text("key", 0); },
                        [&](const Lookup& lookup) {
                          check_text("key", 0);
                          check_duration(lookup.wait_for);
                        },
                        [&](const RaiseEvent& raise) {
                          check_text("event", limits::event_bytes);
                          if (!raise.audience.empty()) check_members(raise.audience);
                        },
                        [&](const auto&) { check_name("group", request.name); }},
             request.operation);
}

}  // namespace sluice::internal
