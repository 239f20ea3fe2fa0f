#include "daemon/coordinator/key_value_store.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {
namespace {

/// The cost includes the bookkeeping, which limits the number of empty entries.
std::int64_t cost_of(const std::string& key, const Bytes& value) {
  return 128 + std::ssize(key) + std::ssize(value);
}

}  // namespace

void KeyValueStore::require_owner(ContextId context, const std::string& key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end() || found->second.owner == context) return;
  throw Error(Code::exists, "the key ", quote(key), " belongs to the context ",
              quote(notifier_.name_of(found->second.owner)));
}

void KeyValueStore::erase(const std::string& key) {
  if (const auto old = entries_.extract(key))
    used_bytes_[old.mapped().owner] -= cost_of(key, old.mapped().value);
}

void KeyValueStore::publish(ContextId context, const ControlRequest& request) {
  const std::string& key = request.name;
  require_owner(context, key);
  const std::int64_t old_bytes = entries_.contains(key) ? cost_of(key, entries_[key].value) : 0;
  if (used_bytes_[context] - old_bytes + cost_of(key, request.value) > limits::directory_bytes) {
    throw Error(Code::limit, "with ", quote(key), ", its keys and values would exceed the limit of ",
                format_size(limits::directory_bytes));
  }
  erase(key);
  entries_[key] = {context, request.value};
  used_bytes_[context] += cost_of(key, request.value);
  notifier_.answer(context, {request.number, key});
  std::erase_if(waiters_, [&](const auto& entry) {
    const auto& [requester, waiter] = entry;
    if (waiter.key == key)
      notifier_.answer(requester, {waiter.request_number, key, std::nullopt, request.value});
    return waiter.key == key;
  });
}

void KeyValueStore::withdraw(ContextId context, const ControlRequest& request) {
  if (!entries_.contains(request.name)) throw Error(Code::absent, "there is no key ", quote(request.name));
  require_owner(context, request.name);
  erase(request.name);
  notifier_.answer(context, {request.number, request.name});
}

void KeyValueStore::look_up(ContextId context, const ControlRequest& request, Time time) {
  const Duration wait_for = std::get<Lookup>(request.operation).wait_for;
  if (const auto found = entries_.find(request.name); found != entries_.end())
    return notifier_.answer(context, {request.number, request.name, std::nullopt, found->second.value});
  if (wait_for == Duration::zero()) throw Error(Code::absent, "there is no key ", quote(request.name));
  waiters_[context] = {request.name, request.number, wait_for, time + wait_for};
}

void KeyValueStore::forget(ContextId context) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.owner == context; });
  used_bytes_.erase(context);
  waiters_.erase(context);
}

void KeyValueStore::advance(Time time) {
  std::erase_if(waiters_, [&](const auto& entry) {
    const auto& [requester, waiter] = entry;
    if (time < waiter.deadline) return false;
    const Failure failure{Code::timeout, cat("no context has published the key ", quote(waiter.key),
                                             " within ", format_duration(waiter.wait_for))};
    notifier_.answer(requester, {waiter.request_number, waiter.key, failure});
    return true;
  });
}

std::vector<KeyStatus> KeyValueStore::status() const {
  std::vector<KeyStatus> all;
  for (const auto& [key, entry] : entries_)
    all.push_back({key, notifier_.name_of(entry.owner), std::ssize(entry.value)});
  std::map<std::string, std::vector<std::string>> awaited;
  for (const auto& [requester, waiter] : waiters_)
    awaited[waiter.key].push_back(notifier_.name_of(requester));
  for (auto& [key, names] : awaited) all.push_back({key, "", 0, std::move(names)});
  return all;
}

}  // namespace sluice::internal::daemon
