// The public calls on groups, events and the directory.
#include <algorithm>

#include "client/api/boundary.hpp"
#include "client/api/hints.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/platform/mpi/info.hpp"

using namespace sluice::internal;
using namespace sluice::internal::client;

namespace {

constexpr bool is_kind(int number, EventKind kind) { return number == static_cast<int>(kind); }
static_assert(is_kind(SLUICE_EVENT_INVITED, EventKind::invited) &&
              is_kind(SLUICE_EVENT_FORMED, EventKind::formed) &&
              is_kind(SLUICE_EVENT_MEMBER_LEFT, EventKind::member_left) &&
              is_kind(SLUICE_EVENT_MEMBER_LOST, EventKind::member_lost) &&
              is_kind(SLUICE_EVENT_DISSOLVED, EventKind::dissolved) &&
              is_kind(SLUICE_EVENT_WRITE_FAILED, EventKind::write_failed) &&
              is_kind(SLUICE_EVENT_STOPPING, EventKind::stopping) &&
              is_kind(SLUICE_EVENT_RAISED, EventKind::raised));

void set_group_and_ticket(sluice_id* group, sluice_ticket* formed, ControlRequests::Forming forming) {
  if (group != nullptr) *group = forming.group;
  set_ticket(formed, forming.ticket);
}

std::span<const std::byte> value_of(const Context& context, const void* value, std::int64_t size) {
  if (size < 0) throw Error(Code::invalid, "a value cannot have ", size, " bytes");
  if (size == 0 || context.setup().rank != 0) return {};
  return {static_cast<const std::byte*>(required(value, "value")), static_cast<std::size_t>(size)};
}

}  // namespace

int sluice_group_invite(sluice_context* context, const char* name, const char* members, sluice_id* group,
                        sluice_ticket* formed) {
  return on_context(context, "sluice_group_invite", [&](Context& self) {
    required(name, "name");
    set_group_and_ticket(group, formed, self.invite(name, split_words(required(members, "members"))));
  });
}

int sluice_group_join(sluice_context* context, const char* name, int accept, sluice_id* group,
                      sluice_ticket* formed) {
  return on_context<Order::any>(context, "sluice_group_join", [&](Context& self) {
    set_group_and_ticket(group, formed, self.join(required(name, "name"), accept != 0));
  });
}

int sluice_group_members(sluice_context* context, sluice_id group, const char** members, int* size,
                         int* index) {
  return on_context<Order::any>(context, "sluice_group_members", [&](Context& self) {
    const auto& [name, names, text] = self.membership(group);
    if (names.empty())
      throw Error(Code::out_of_order, "this rank has not seen the group ", quote(name), " form");
    if (members != nullptr) *members = text.c_str();
    if (size != nullptr) *size = static_cast<int>(names.size());
    if (index != nullptr)
      *index = static_cast<int>(std::ranges::find(names, self.setup().name) - names.begin());
  });
}

int sluice_group_fence(sluice_context* context, sluice_id group, sluice_ticket* ticket) {
  return on_context(context, "sluice_group_fence",
                    [&](Context& self) { set_ticket(ticket, self.fence(group)); });
}

int sluice_group_leave(sluice_context* context, sluice_id group) {
  return on_context(context, "sluice_group_leave", [&](Context& self) { self.leave(group, false); });
}

int sluice_group_dissolve(sluice_context* context, sluice_id group) {
  return on_context(context, "sluice_group_dissolve", [&](Context& self) { self.leave(group, true); });
}

int sluice_add_handler(sluice_context* context, int kind, sluice_handler handler, void* argument,
                       sluice_id* id) {
  return on_context<Order::quiet>(context, "sluice_add_handler", [&](Context& self) {
    if (kind < SLUICE_EVENT_ANY || kind > SLUICE_EVENT_RAISED)
      throw Error(Code::invalid, "kind ", kind, " is none of the SLUICE_EVENT_... kinds");
    required(handler, "handler");
    const auto wanted = kind == SLUICE_EVENT_ANY ? std::nullopt : std::optional(static_cast<EventKind>(kind));
    const Notation notation = self.setup().notation;
    const Id made = self.add_handler(wanted, [=](const Event& event) {
      const std::string message = in_notation(event.message, notation);
      const std::string value(reinterpret_cast<const char*>(event.value.data()), event.value.size());
      const sluice_event c_event{static_cast<int>(event.kind),
                                 event.name.c_str(),
                                 event.source.c_str(),
                                 message.c_str(),
                                 value.c_str(),
                                 std::ssize(value)};
      handler(context, &c_event, argument);
    });
    if (id != nullptr) *id = made;
  });
}

int sluice_remove_handler(sluice_context* context, sluice_id id) {
  return on_context<Order::quiet>(context, "sluice_remove_handler",
                                  [&](Context& self) { self.remove_handler(id); });
}

int sluice_poll(sluice_context* context, double seconds) {
  return on_context(context, "sluice_poll", [&](Context& self) {
    if (!(seconds >= 0)) throw Error(Code::invalid, "it cannot wait for ", seconds, " s");
    const std::chrono::duration<double> longest(std::min(seconds, in_seconds(limits::duration)));
    self.run_handlers(std::chrono::duration_cast<Duration>(longest));
    self.throw_if_failed();
  });
}

int sluice_raise(sluice_context* context, const char* name, const char* audience, const void* value,
                 int64_t size) {
  return on_context(context, "sluice_raise", [&](Context& self) {
    required(name, "name");
    self.run_control_request(RaiseEvent{split_words(audience != nullptr ? audience : "")}, name,
                             value_of(self, value, size));
  });
}

int sluice_publish(sluice_context* context, const char* key, const void* value, int64_t size) {
  return on_context(context, "sluice_publish", [&](Context& self) {
    required(key, "key");
    self.run_control_request(Publish{}, key, value_of(self, value, size));
  });
}

int sluice_withdraw(sluice_context* context, const char* key) {
  return on_context(context, "sluice_withdraw",
                    [&](Context& self) { self.run_control_request(Withdraw{}, required(key, "key")); });
}

int sluice_lookup(sluice_context* context, const char* key, MPI_Info hints, const void** value,
                  int64_t* size) {
  return on_context(context, "sluice_lookup", [&](Context& self) {
    *required(value, "value") = nullptr;
    required(key, "key");
    const std::string& found = self.look_up(key, parse_lookup_hints(mpi::read_hints(hints)));
    *value = found.c_str();
    if (size != nullptr) *size = std::ssize(found);
  });
}
