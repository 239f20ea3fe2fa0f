#include "daemon/coordinator/control_dispatcher.hpp"

#include <set>

#include "protocol/base/limits.hpp"

namespace sluice::internal::daemon {

void ControlDispatcher::receive(const CoordinatorRequest& coordinator_request, const std::string& name) {
  if (std::holds_alternative<ContextOpened>(coordinator_request.content)) {
    notifier_.add(coordinator_request.context, name, coordinator_request.home_lead);
    coverage_.note_context(name);
  }
  take(coordinator_request);
  take_released();
}

void ControlDispatcher::take_released() {
  for (const CoordinatorRequest& coordinator_request : groups_.take_released()) take(coordinator_request);
}

void ControlDispatcher::take(const CoordinatorRequest& coordinator_request) {
  const ContextId context = coordinator_request.context;
  // A context that has failed still asks where its committed frames go.
  if (!notifier_.knows(context) && !std::holds_alternative<LocateGroup>(coordinator_request.content)) return;
  std::visit(
      Overloaded{[&](const ContextOpened&) { groups_.add_context(context, coordinator_request.home_lead); },
                 [&](const Failed& failed) {
                   keys_.forget(context);
                   notifier_.remove(context);
                   groups_.lose(context, failed.reason);
                 },
                 [&](const ControlRequest& control_request) {
                   if (const auto failure = attempt([&] { run(coordinator_request, control_request); }))
                     notifier_.answer(context, {control_request.number, control_request.name, failure});
                 },
                 [&](const LocateGroup& locate) {
                   if (!groups_.defer(coordinator_request, locate.group))
                     groups_.locate(coordinator_request, locate.group);
                 },
                 [&](const RequestOverdue& overdue) { groups_.take(context, overdue); },
                 [&](const EventsReceived& heard) { notifier_.note(context, heard); }},
      coordinator_request.content);
}

void ControlDispatcher::run(const CoordinatorRequest& coordinator_request,
                            const ControlRequest& control_request) {
  const ContextId context = coordinator_request.context;
  const auto is_deferred = [&] { return groups_.defer(coordinator_request, control_request.name); };
  check_control_request(control_request);
  std::visit(Overloaded{[&](const Invite&) { groups_.invite(coordinator_request, control_request); },
                        [&](const Join&) {
                          if (!is_deferred()) groups_.join(coordinator_request, control_request);
                        },
                        [&](const Fence&) {
                          if (!is_deferred()) groups_.fence(context, control_request);
                        },
                        [&](const Leave&) {
                          if (!is_deferred()) groups_.leave(context, control_request);
                        },
                        [&](const Publish&) { keys_.publish(context, control_request); },
                        [&](const Withdraw&) { keys_.withdraw(context, control_request); },
                        [&](const Lookup&) { keys_.look_up(context, control_request, clock_()); },
                        [&](const RaiseEvent&) { raise(context, control_request); },
                        [&](const ReportStreams& report) {
                          notifier_.answer(context,
                                           {control_request.number, control_request.name,
                                            coverage_.take(context, notifier_.name_of(context), report)});
                        }},
             control_request.operation);
}

void ControlDispatcher::raise(ContextId context, const ControlRequest& control_request) {
  const std::vector<std::string>& names = std::get<RaiseEvent>(control_request.operation).audience;
  std::set<ContextId> audience;
  const auto add_others = [&](const std::vector<ContextId>& contexts) {
    for (const ContextId each : contexts) {
      if (each != context) audience.insert(each);
    }
  };
  if (names.empty()) add_others(notifier_.contexts());
  for (const std::string& name : names) {
    const std::vector<ContextId> named = notifier_.contexts(name);
    const auto members = groups_.members_of(name);
    if (named.empty() && !members)
      throw Error(Code::absent, "there is no context or group ", quote(name), " to hear ",
                  quote(control_request.name));
    audience.insert(named.begin(), named.end());
    if (members) add_others(*members);
  }
  const Event event{EventKind::raised, control_request.name, notifier_.name_of(context), "",
                    control_request.value};
  std::vector<std::string> full_receivers;
  for (const ContextId each : audience) {
    if (!notifier_.raise(each, event)) full_receivers.push_back(notifier_.name_of(each));
  }
  if (!full_receivers.empty()) {
    throw Error(Code::limit, "the event ", quote(control_request.name), " has reached all but ",
                some_of(full_receivers), ", where ", limits::unreceived_events,
                " earlier ones await the next call");
  }
  notifier_.answer(context, {control_request.number, control_request.name});
}

void ControlDispatcher::depart(ContextId context) {
  keys_.forget(context);
  notifier_.remove(context);
  groups_.depart(context);
  take_released();
}

void ControlDispatcher::advance() {
  groups_.advance();
  keys_.advance(clock_());
  take_released();
}

}  // namespace sluice::internal::daemon
