#include "daemon/lead/envoy.hpp"

#include <utility>

namespace sluice::daemon {

bool Envoy::takes(const Work& work, const Schema* schema) const {
  const Call& call = std::get<Call>(work.task);
  if (work.party.rank != all_ranks) return false;
  if (std::holds_alternative<Errand>(call) || std::holds_alternative<Declare>(call)) return true;
  const auto collection = collection_of(call);
  if (collection && open_.contains(*collection)) return true;
  return std::holds_alternative<Begin>(call) && !schema->options.group.empty();
}

void Envoy::add_commission(Work work, const std::string& group, std::int64_t table_bytes) {
  agenda_.add_abroad(work);
  commissions_.push_back({std::move(work), group, table_bytes});
}

void Envoy::add(Work work, const Schema* schema) {
  Call& call = std::get<Call>(work.task);
  if (const auto* errand = std::get_if<Errand>(&call)) {
    if (std::holds_alternative<Leave>(errand->purpose) && groups_.erase(errand->name) > 0)
      add_commission({work.party, Goodbye{}}, errand->name);
    agenda_.add_abroad(work);
    return errands_.push_back(std::move(work));
  }
  std::int64_t table_bytes = 0;
  if (auto* begin = std::get_if<Begin>(&call)) {
    if (open_.emplace(begin->collection, schema->options.group).second) begin->schema = *schema;
    if (begin->schema) table_bytes = budget_.table_bytes(work.party, *schema);
  }
  const auto collection = collection_of(call);
  const std::string group = collection ? open_.at(*collection) : std::get<Declare>(call).group;
  if (std::holds_alternative<Close>(call)) open_.erase(collection.value());
  groups_.insert(group);
  add_commission(std::move(work), group, table_bytes);
}

void Envoy::wind_up(const std::optional<Failure>& failure) {
  for (const auto& [collection, group] : std::exchange(open_, {}))
    add_commission({.party = {context_}, .task = Close{collection}, .failure = failure}, group);
  for (const std::string& group : std::exchange(groups_, {})) add_commission({{context_}, Goodbye{}}, group);
  for (Work& errand : errands_) errand.failure = failure;
}

void Envoy::petition(decltype(Petition::matter) matter) {
  actions_.emplace_back(Send{Roster::desk, ToDesk{Petition{context_, home_, std::move(matter)}}});
}

/// Nothing while the desk is being asked, as it is for each new file.
std::optional<Envoy::Route> Envoy::route_of(const Waiting& waiting) {
  const Call& call = std::get<Call>(waiting.work.task);
  if (std::holds_alternative<Goodbye>(call)) {
    const auto known = positions_.extract(waiting.group);
    return known ? Route(known.mapped()) : Route(Failure{});
  }
  const auto collection = collection_of(call);
  if (!collection || !routes_.contains(*collection)) {
    if (!std::exchange(is_locating_, true)) petition(Locate{waiting.group});
    if (!placement_) return std::nullopt;
    Route route = std::exchange(placement_, std::nullopt).value().result;
    is_locating_ = false;
    if (const auto* position = std::get_if<Position>(&route)) positions_[waiting.group] = *position;
    if (!collection) return route;
    if (auto* failure = std::get_if<Failure>(&route))
      failure->message = cat("file ", quote(std::get<Begin>(call).path), ": ", failure->message);
    routes_[*collection] = route;
  }
  return std::holds_alternative<Close>(call) ? routes_.extract(*collection).mapped()
                                             : routes_.at(*collection);
}

bool Envoy::send_commission(std::vector<Finished>& finished) {
  if (commissions_.empty() || (!errands_.empty() && errands_.front().place < commissions_.front().work.place))
    return false;
  const auto route = route_of(commissions_.front());
  if (!route) return false;
  auto [work, group, table_bytes] = std::move(commissions_.front());
  commissions_.pop_front();
  const Call& call = std::get<Call>(work.task);
  if (const auto* position = std::get_if<Position>(&*route)) {
    const Commission commission{
        context_, home_,        work.place.value(), *position,
        call,     work.senders, work.failure,       {work.round_bytes, work.size_bytes, table_bytes}};
    actions_.emplace_back(Send{position->lead, ToLead{commission}});
    away_.emplace(commission.place, Away{std::move(work), position->lead});
    return true;
  }
  const auto failure = has_ticket(call) ? std::optional(std::get<Failure>(*route)) : std::nullopt;
  agenda_.finish(work);
  work.size_bytes = 0;
  finished.push_back({std::move(work), {.failure = failure}});
  return true;
}

bool Envoy::send_errand(std::vector<Finished>& finished) {
  if (errands_.empty()) return false;
  Work& work = errands_.front();
  const Errand& errand = *call_of<Errand>(work.task);
  const bool may_overtake = !gates_.empty() && !std::holds_alternative<Leave>(errand.purpose);
  if (!work.failure && !may_overtake && !agenda_.is_first(work)) return false;
  last_errand_ = errand.number;
  if (!work.failure) petition(errand);
  agenda_.finish(work);
  finished.push_back({std::move(work)});
  errands_.pop_front();
  return true;
}

std::vector<Envoy::Finished> Envoy::advance() {
  std::vector<Finished> finished;
  while (send_commission(finished) || send_errand(finished)) {
  }
  return finished;
}

void Envoy::receive(const Gated& gated) {
  gates_.erase(gated.lead);
  if (!gated.path.empty()) gates_[gated.lead] = gated.path;
}

Envoy::Finished Envoy::receive(const Fulfilled& fulfilled) {
  Work work = std::move(away_.extract(fulfilled.place).mapped().work);
  agenda_.finish(work);
  return {std::move(work), {.failure = fulfilled.failure, .busy = fulfilled.busy}};
}

bool Envoy::pass_on(const Stall& stall) {
  const auto& [activity, waited, expired, errand] = stall.stalled;
  if (errand > 0 && errand <= last_errand_) {
    petition(Overdue{errand, waited, expired});
    return true;
  }
  if (away_.empty()) return false;
  const int lead = gates_.empty() ? away_.begin()->second.lead : gates_.begin()->first;
  actions_.emplace_back(Send{lead, ToLead{Appeal{home_, stall}}});
  return true;
}

std::vector<std::string> Envoy::undefined_files() const {
  std::vector<std::string> paths;
  for (const auto& [lead, path] : gates_) paths.push_back(path);
  return paths;
}

}  // namespace sluice::daemon
