#include "daemon/coordinator/control_dispatcher.hpp"

#include <set>

#include "protocol/base/limits.hpp"

namespace sluice::internal::daemon {

void ControlDispatcher::receive(const CoordinatorRequest& message, const std::string& name) {
  if (std::holds_alternative<ContextOpened>(message.content)) {
    notifier_.add(message.context, name, message.home_lead);
    coverage_.note_context(name);
  }
  dispatch(message);
  dispatch_released();
}

void ControlDispatcher::dispatch_released() {
  for (const CoordinatorRequest& message : groups_.take_released()) dispatch(message);
}

void ControlDispatcher::dispatch(const CoordinatorRequest& message) {
  const ContextId context = message.context;
  // A context that has failed still needs to know where its committed frames go.
  if (!notifier_.knows(context) && !std::holds_alternative<LocateGroup>(message.content)) return;
  std::visit(Overloaded{[&](const ContextOpened&) { groups_.add_context(context, message.home_lead); },
                        [&](const ContextLost& failed) {
                          keys_.forget(context);
                          notifier_.remove(context);
                          groups_.lose(context, failed.reason);
                        },
                        [&](const ControlRequest& request) {
                          if (const auto failure = attempt([&] { run(message, request); }))
                            notifier_.answer(context, {request.number, request.name, failure});
                        },
                        [&](const LocateGroup& locate) {
                          if (!groups_.defer(message, locate.group)) groups_.locate(message, locate.group);
                        },
                        [&](const RequestOverdue& overdue) { groups_.handle_overdue(context, overdue); },
                        [&](const EventsReceived& received) { notifier_.note_received(context, received); }},
             message.content);
}

void ControlDispatcher::run(const CoordinatorRequest& message, const ControlRequest& request) {
  const ContextId context = message.context;
  const auto is_deferred = [&] { return groups_.defer(message, request.name); };
  check_control_request(request);
  std::visit(Overloaded{[&](const Invite&) { groups_.invite(message, request); },
                        [&](const Join&) {
                          if (!is_deferred()) groups_.join(message, request);
                        },
                        [&](const Fence&) {
                          if (!is_deferred()) groups_.fence(context, request);
                        },
                        [&](const Leave&) {
                          if (!is_deferred()) groups_.leave(context, request);
                        },
                        [&](const Publish&) { keys_.publish(context, request); },
                        [&](const Withdraw&) { keys_.withdraw(context, request); },
                        [&](const Lookup&) { keys_.look_up(context, request, clock_()); },
                        [&](const RaiseEvent&) { raise(context, request); },
                        [&](const ReportStreams& report) {
                          notifier_.answer(
                              context, {request.number, request.name,
                                        coverage_.add_report(context, notifier_.name_of(context), report)});
                        }},
             request.operation);
}

void ControlDispatcher::raise(ContextId context, const ControlRequest& request) {
  const std::vector<std::string>& names = std::get<RaiseEvent>(request.operation).audience;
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
                  quote(request.name));
    audience.insert(named.begin(), named.end());
    if (members) add_others(*members);
  }
  const Event event{EventKind::raised, request.name, notifier_.name_of(context), "", request.value};
  std::vector<std::string> full_receivers;
  for (const ContextId each : audience) {
    if (!notifier_.raise(each, event)) full_receivers.push_back(notifier_.name_of(each));
  }
  if (!full_receivers.empty()) {
    throw Error(Code::limit, "the event ", quote(request.name), " has reached all but ",
                some_of(full_receivers), ", where ", limits::unreceived_events,
                " earlier ones await the next call");
  }
  notifier_.answer(context, {request.number, request.name});
}

void ControlDispatcher::depart(ContextId context) {
  keys_.forget(context);
  notifier_.remove(context);
  groups_.depart(context);
  dispatch_released();
}

void ControlDispatcher::advance() {
  groups_.advance();
  keys_.advance(clock_());
  dispatch_released();
}

}  // namespace sluice::internal::daemon
