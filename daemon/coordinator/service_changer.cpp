#include "daemon/coordinator/service_changer.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::daemon {

using namespace std::chrono_literals;

Topology ServiceChanger::result_of(const ServiceCommand& command) const {
  const auto& [action, name, ranks, drains] = command;
  check_name("service", name);
  Topology result = topology_;
  Topology::Spec spec = usual_;
  spec.name = name;
  std::vector<int> available = result.spare_ranks();
  const std::int64_t spare = std::ssize(available);
  std::size_t position = result.services.size();
  if (action == ServiceAction::add) {
    if (result.find_service(name) != nullptr)
      throw Error(Code::exists, "there is already a service ", quote(name), "; use 'sluice service resize'");
    if (std::ssize(result.services) >= limits::services)
      throw Error(Code::limit, "the daemon already has its limit of ", limits::services, " services");
  } else {
    position = result.position_of(name);
    spec = result.services[position].spec;
    const std::vector<int> own = result.services[position].ranks();
    available.insert(available.begin(), own.begin(), own.end());
    result.remove_service(position);
  }
  if (action == ServiceAction::remove) {
    if (result.services.empty())
      throw Error(Code::invalid, quote(name),
                  " is the only service; add another first, or use 'sluice stop'");
    return result;
  }
  if (ranks < 1) throw Error(Code::invalid, "a service needs at least one rank");
  if (ranks > std::ssize(available)) {
    throw Error(Code::limit, "the service ", quote(name), " needs ", ranks - std::ssize(available) + spare,
                " spare rank(s), but the daemon has ", spare,
                ". Make another service smaller, or start the daemon with server.spare");
  }
  available.resize(ranks);
  result.add_service(spec, std::move(available), position);
  return result;
}

void ServiceChanger::start(Caller caller, const ServiceCommand& command) {
  if (change_) {
    throw Error(Code::out_of_order, "the service ", quote(change_->command.name),
                " is being changed, and the daemon makes one change at a time");
  }
  Topology result = result_of(command);
  const Service* old = topology_.find_service(command.name);
  if (old != nullptr && command.action == ServiceAction::resize &&
      std::ssize(old->ranks()) == command.ranks) {
    actions_.emplace_back(Respond{caller, CommandDone{}});
    return;
  }
  change_ = {caller, command, std::move(result), old != nullptr ? old->ranks() : std::vector<int>{},
             clock_() + 2s};
  if (old == nullptr) reassign();
}

void ServiceChanger::cancel(const Failure& reason, std::optional<Caller> caller) {
  if (!change_ || change_->stage == Change::Stage::reassigning ||
      caller.value_or(change_->caller) != change_->caller)
    return;
  actions_.emplace_back(Respond{change_->caller, reason});
  change_.reset();
}

void ServiceChanger::refuse_for(const std::vector<std::string>& users) {
  const auto shown = std::min<std::ptrdiff_t>(std::ssize(users), 8);
  cancel({Code::out_of_order,
          cat("the service ", quote(change_.value().command.name), " is in use by ",
              join({users.begin(), users.begin() + shown}, ", "),
              std::ssize(users) > shown ? cat(" and ", std::ssize(users) - shown, " more") : "",
              ". Give --drain to wait until it is free")});
}

void ServiceChanger::advance() {
  if (!change_ || change_->stage != Change::Stage::waiting || clock_() < change_->next_question) return;
  change_->next_question = clock_() + 50ms;
  const auto users = contexts_.users_of(topology_.service_of(change_->old_ranks.front()).lead());
  if (!users.empty()) {
    if (!change_->command.drains) refuse_for(users);
    return;
  }
  change_->stage = Change::Stage::asking;
  change_->awaited = change_->old_ranks.size();
  change_->users.clear();
  ++question_;
  for (const int rank : change_->old_ranks)
    actions_.emplace_back(Send{rank, IdleQuery{question_, contexts_.next_number()}});
}

void ServiceChanger::receive(const IdleReply& reply) {
  if (!change_ || change_->stage != Change::Stage::asking || reply.question != question_) return;
  for (const std::string& user : reply.users) {
    if (std::ranges::count(change_->users, user) == 0) change_->users.push_back(user);
  }
  if (--change_->awaited > 0) return;
  if (change_->users.empty()) return reassign();
  change_->stage = Change::Stage::waiting;
  if (!change_->command.drains && clock_() > change_->deadline) refuse_for(change_->users);
}

void ServiceChanger::reassign() {
  Change& change = change_.value();
  topology_ = change.result;
  std::vector<int> changed = change.old_ranks;
  if (const Service* service = topology_.find_service(change.command.name))
    std::ranges::copy(service->ranks(), std::back_inserter(changed));
  change.stage = Change::Stage::reassigning;
  change.awaited = topology_.nodes.size();
  // The coordinator's own message comes last, because its rank may then wait for others of its new service.
  for (int rank = topology_.size(); rank-- > 0;) {
    actions_.emplace_back(
        Send{rank, Reassign{topology_, std::ranges::count(changed, rank) > 0, contexts_.next_number()}});
  }
}

void ServiceChanger::receive(const Reassigned& /*reassigned*/) {
  if (--change_.value().awaited > 0) return;
  const ServiceCommand& command = change_->command;
  actions_.emplace_back(Log{Severity::info, cat("the service ", quote(command.name),
                                                command.action == ServiceAction::remove
                                                    ? " has been removed"
                                                    : cat(" now has ", command.ranks, " rank(s)"))});
  actions_.emplace_back(Respond{change_->caller, CommandDone{}});
  change_.reset();
}

ServiceChanger::Availability ServiceChanger::availability_of(const std::string& service) const {
  if (!change_ || change_->command.name != service) return Availability::open;
  // Without --drain, the first stage lasts only a moment, and the change may yet be refused.
  if (change_->stage != Change::Stage::waiting || !change_->command.drains) return Availability::changing;
  return change_->command.action == ServiceAction::remove ? Availability::being_removed
                                                          : Availability::draining;
}

}  // namespace sluice::internal::daemon
