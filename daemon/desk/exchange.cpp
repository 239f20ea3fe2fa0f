#include "daemon/desk/exchange.hpp"

#include <set>

#include "protocol/limits.hpp"

namespace sluice::daemon {

void Exchange::receive(const Petition& petition, const std::string& name) {
  if (std::holds_alternative<Greeted>(petition.matter)) {
    herald_.add(petition.context, name, petition.home);
    coverage_.note_context(name);
  }
  take(petition);
  take_released();
}

void Exchange::take_released() {
  for (const Petition& petition : registry_.take_released()) take(petition);
}

void Exchange::take(const Petition& petition) {
  const ContextId context = petition.context;
  // A context that has failed still asks where its committed frames go.
  if (!herald_.knows(context) && !std::holds_alternative<Locate>(petition.matter)) return;
  std::visit(Overloaded{[&](const Greeted&) { registry_.greet(context, petition.home); },
                        [&](const Failed& failed) {
                          directory_.forget(context);
                          herald_.remove(context);
                          registry_.lose(context, failed.reason);
                        },
                        [&](const Errand& errand) {
                          if (const auto failure = attempt([&] { run(petition, errand); }))
                            herald_.answer(context, {errand.number, errand.name, failure});
                        },
                        [&](const Locate& locate) {
                          if (!registry_.defer(petition, locate.group))
                            registry_.locate(petition, locate.group);
                        },
                        [&](const Overdue& overdue) { registry_.take(context, overdue); },
                        [&](const Heard& heard) { herald_.note(context, heard); }},
             petition.matter);
}

void Exchange::run(const Petition& petition, const Errand& errand) {
  const ContextId context = petition.context;
  const auto is_deferred = [&] { return registry_.defer(petition, errand.name); };
  check_errand(errand);
  std::visit(Overloaded{[&](const Invite&) { registry_.invite(petition, errand); },
                        [&](const Join&) {
                          if (!is_deferred()) registry_.join(petition, errand);
                        },
                        [&](const Fence&) {
                          if (!is_deferred()) registry_.fence(context, errand);
                        },
                        [&](const Leave&) {
                          if (!is_deferred()) registry_.leave(context, errand);
                        },
                        [&](const Publish&) { directory_.publish(context, errand); },
                        [&](const Withdraw&) { directory_.withdraw(context, errand); },
                        [&](const Lookup&) { directory_.look_up(context, errand, clock_()); },
                        [&](const Raise&) { raise(context, errand); },
                        [&](const ReportStreams& report) {
                          herald_.answer(context,
                                         {errand.number, errand.name,
                                          coverage_.take(context, herald_.name_of(context), report)});
                        }},
             errand.purpose);
}

void Exchange::raise(ContextId context, const Errand& errand) {
  const std::vector<std::string>& names = std::get<Raise>(errand.purpose).audience;
  std::set<ContextId> audience;
  const auto add_others = [&](const std::vector<ContextId>& contexts) {
    for (const ContextId each : contexts) {
      if (each != context) audience.insert(each);
    }
  };
  if (names.empty()) add_others(herald_.contexts());
  for (const std::string& name : names) {
    const std::vector<ContextId> named = herald_.contexts(name);
    const auto members = registry_.members_of(name);
    if (named.empty() && !members)
      throw Error(Code::absent, "there is no context or group ", quote(name), " to hear ",
                  quote(errand.name));
    audience.insert(named.begin(), named.end());
    if (members) add_others(*members);
  }
  const Event event{EventKind::raised, errand.name, herald_.name_of(context), "", errand.value};
  std::vector<std::string> deaf;
  for (const ContextId each : audience) {
    if (!herald_.raise(each, event)) deaf.push_back(herald_.name_of(each));
  }
  if (!deaf.empty()) {
    throw Error(Code::limit, "the event ", quote(errand.name), " has reached all but ", some_of(deaf),
                ", where ", limits::unheard_events, " earlier ones await the next call");
  }
  herald_.answer(context, {errand.number, errand.name});
}

void Exchange::depart(ContextId context) {
  directory_.forget(context);
  herald_.remove(context);
  registry_.depart(context);
  take_released();
}

void Exchange::advance() {
  registry_.advance();
  directory_.advance(clock_());
  take_released();
}

}  // namespace sluice::daemon
