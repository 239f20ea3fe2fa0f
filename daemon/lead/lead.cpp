#include "daemon/lead/lead.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "protocol/limits.hpp"
#include "protocol/schema_rules.hpp"

namespace sluice::daemon {

Lead::Lead(const Roster& roster, const Service& service, const Policy& policy, Clock clock, Actions& actions)
    : roster_(roster),
      service_(service),
      office_{service.lead(),   policy, std::move(clock), actions, {service, policy.memory_bytes},
              {roster, service}},
      commissions_(service.lead(), office_.crews, office_.budget, office_.clock, actions) {}

Terms Lead::admit(const Enter& enter) {
  if (stop_reason_) throw Error(Code::stopped, *stop_reason_);
  check_name("context", enter.name);
  const std::int64_t ranks = std::reduce(enter.clients.begin(), enter.clients.end(), std::int64_t{0});
  if (enter.clients.size() != service_.fronts.size() || *std::ranges::min_element(enter.clients) < 0 ||
      ranks < 1 || ranks > limits::context_ranks || enter.buffer_bytes < limits::least_buffer_bytes ||
      enter.context < 1 || accounts_.contains(enter.context)) {
    throw Error(Code::invalid, "the request to connect makes no sense");
  }
  if (std::ssize(accounts_) >= limits::contexts) {
    throw Error(Code::limit, "the service ", quote(service_.name), " already has its limit of ",
                limits::contexts, " contexts");
  }
  auto [terms, inbox_bytes] = office_.budget.admit(enter);
  terms.tracing = office_.policy.tracing;
  std::vector<int> fronts;
  for (std::size_t i = 0; i < service_.fronts.size(); ++i) {
    if (enter.clients[i] > 0) fronts.push_back(service_.fronts[i]);
  }
  accounts_.try_emplace(enter.context, office_, enter, std::move(fronts), terms);

  std::vector<std::string> transports;
  for (const Transport transport : enter.transports) transports.push_back(name_of(transport));
  Actions& actions = office_.actions;
  actions.emplace_back(
      Send{Roster::desk, ToDesk{Admitted{enter.context, enter.name, service_.lead(), ranks}}});
  actions.emplace_back(Log{
      Severity::info, cat(about(enter.name), "connecting ", ranks, ranks == 1 ? " rank" : " ranks",
                          ", with transport ", join(transports, " and "), ", as number ", enter.context)});
  // The lead's own comes last, because it then blocks until the others have joined its accept.
  for (std::size_t i = service_.fronts.size(); i-- > 0;) {
    const Open open{enter.context, enter.name, terms, enter.clients[i], inbox_bytes, enter.junction};
    actions.emplace_back(Send{service_.fronts[i], ToFront{open}});
  }
  return terms;
}

/// Tells whether the context is still there.
template <class Message>
bool Lead::pass_on(ContextId context, Message&& message) {
  const auto found = accounts_.find(context);
  if (found != accounts_.end()) found->second.receive(std::forward<Message>(message));
  return found != accounts_.end();
}

void Lead::receive(ToLead message) {
  Actions& actions = office_.actions;
  const auto on_refrain = [&](const Refrain& refrain) {
    if (!pass_on(refrain.context, refrain))
      actions.emplace_back(
          Log{refrain.remark.severity, cat("context ", refrain.context, ": ", describe(refrain))});
  };
  const auto on_order = [&](const Order& order) {
    if (!pass_on(order.context, order))
      actions.emplace_back(Send{Roster::desk, ToDesk{CarriedOut{order.caller}}});
  };
  const auto on_asker = [&](const Asker& asker) {
    actions.emplace_back(Send{asker.front, ToFront{Relay{asker.context, asker.rank, Told{}}}});
  };
  std::visit(Overloaded{on_refrain, on_order, on_asker, [&](Done&& done) { take(std::move(done)); },
                        [&](StopRequest&& request) { take(request); },
                        [&](Stall&& stall) { pass_on(stall.asker.context, stall); },
                        [&](Want&& want) { pass_on(want.party.context, want); },
                        [&](Ready&& ready) {
                          const ContextId context = ready.context;
                          pass_on(context, std::move(ready));
                        },
                        [&](Placement&& placement) { take(placement); },
                        [&](Roll&& roll) { commissions_.receive(std::move(roll)); },
                        [&](Commission&& commission) { commissions_.receive(std::move(commission)); },
                        [&](Appeal&& appeal) { commissions_.receive(std::move(appeal)); },
                        [&](const auto& other) { pass_on(other.context, other); }},
             std::move(message));
}

void Lead::take(const StopRequest& request) {
  stop_reason_ = "the daemon is stopping: " + request.reason;
  for (auto& [id, account] : accounts_) {
    account.warn_of_stop(*stop_reason_);
    account.stop(*stop_reason_);
  }
}

void Lead::take(const Placement& placement) {
  if (placement.home == service_.lead()) {
    pass_on(placement.context, placement);
  } else {
    office_.actions.emplace_back(Send{placement.home, ToLead{placement}});
  }
}

void Lead::end_the_failed() {
  for (auto& [id, account] : accounts_) account.resume();
}

void Lead::take(Done done) {
  auto job = office_.crews.count_in(std::move(done), office_.clock());
  if (!job) return;
  if (job->work.assignment) return commissions_.conclude(*job);
  const ContextId id = job->work.party.context;
  if (!accounts_.at(id).conclude(std::move(*job))) return;
  for (const int front : service_.fronts) office_.actions.emplace_back(Send{front, ToFront{Finished{id}}});
  accounts_.erase(id);
}

void Lead::advance() {
  std::set<ContextId> turns;
  for (auto& [id, account] : accounts_) {
    account.advance();
    turns.insert(id);
  }
  commissions_.advance();
  commissions_.add_turns(turns);
  const std::vector<CrewId>& crews = service_.crews;
  if (crews.size() > 1) take_turns(all_crews, turns);
  for (const CrewId crew : crews) take_turns(crew, turns);
  if (stop_reason_ && accounts_.empty() && commissions_.is_empty() && !std::exchange(has_closed_, true))
    office_.actions.emplace_back(Send{Roster::desk, ToDesk{Closed{}}});
}

/// The contexts take turns at each crew, one job each, until a whole lap finds none.
void Lead::take_turns(CrewId crew, const std::set<ContextId>& turns) {
  ContextId& last_served = last_served_[crew];
  for (std::size_t idle = 0; idle < turns.size() && (crew == all_crews || office_.crews.has_room(crew));) {
    const auto next = turns.upper_bound(last_served);
    last_served = next == turns.end() ? *turns.begin() : *next;
    std::optional<Work> work = commissions_.take(last_served, crew);
    if (const auto account = accounts_.find(last_served); !work && account != accounts_.end())
      work = account->second.take(crew);
    idle = work ? 0 : idle + 1;
    if (work) start(std::move(*work));
  }
}

void Lead::start(Work work) {
  const ContextId id = work.party.context;
  const JobNumber number = office_.crews.next_number();
  const auto* call = std::get_if<Call>(&work.task);
  // Only a front that the backs wait for is told. A group's lead could otherwise be overtaken by the Outcome.
  const bool wants_pieces = call == nullptr || has_pieces(*call) || work.wants_tables;
  const std::span<const Sender> senders(work.senders.data(), wants_pieces ? work.senders.size() : 0);
  for (const auto [front, own_number] : senders) {
    office_.actions.emplace_back(
        Send{front, call != nullptr ? ToFront{Dispatch{id, own_number, number, work.crew, work.wants_tables}}
                                    : ToFront{Summon{id, own_number, number}}});
  }
  const auto fronts = static_cast<std::int32_t>(senders.size());
  // A back's view of its clients' buffers may take half of its memory.
  const std::int64_t cache_bytes = std::min(office_.policy.cache_bytes, office_.budget.free_bytes() / 3);
  const Job job{number,       work.party,      work.task,
                work.failure, fronts,          work.round_bytes,
                cache_bytes,  work.assignment, office_.budget.free_bytes() / 2};
  for (const int back : roster_.backs_of(service_, work.crew))
    office_.actions.emplace_back(Send{back, ToBack{job}});
  office_.crews.start(std::move(work), office_.clock());
}

ServiceFacts Lead::facts() const {
  ServiceFacts facts{
      {}, office_.crews.facts(office_.clock()), office_.budget.promised_bytes(), commissions_.facts()};
  for (const auto& [id, account] : accounts_) facts.contexts.push_back(account.facts());
  return facts;
}

}  // namespace sluice::daemon
