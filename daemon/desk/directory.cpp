#include "daemon/desk/directory.hpp"

#include "protocol/limits.hpp"
#include "protocol/units.hpp"

namespace sluice::daemon {
namespace {

/// An entry counts for its bookkeeping too, which bounds the number of empty ones.
std::int64_t cost_of(const std::string& key, const Bytes& value) {
  return 128 + std::ssize(key) + std::ssize(value);
}

}  // namespace

void Directory::require_owner(ContextId context, const std::string& key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end() || found->second.owner == context) return;
  throw Error(Code::exists, "the key ", quote(key), " belongs to the context ",
              quote(herald_.name_of(found->second.owner)));
}

void Directory::erase(const std::string& key) {
  if (const auto old = entries_.extract(key))
    used_bytes_[old.mapped().owner] -= cost_of(key, old.mapped().value);
}

void Directory::publish(ContextId context, const Errand& errand) {
  const std::string& key = errand.name;
  require_owner(context, key);
  const std::int64_t old_bytes = entries_.contains(key) ? cost_of(key, entries_[key].value) : 0;
  if (used_bytes_[context] - old_bytes + cost_of(key, errand.value) > limits::directory_bytes) {
    throw Error(Code::limit, "with ", quote(key), ", its keys and values would exceed the limit of ",
                format_size(limits::directory_bytes));
  }
  erase(key);
  entries_[key] = {context, errand.value};
  used_bytes_[context] += cost_of(key, errand.value);
  herald_.answer(context, {errand.number, key});
  std::erase_if(waiters_, [&](const auto& entry) {
    const auto& [asker, waiter] = entry;
    if (waiter.key == key) herald_.answer(asker, {waiter.errand, key, std::nullopt, errand.value});
    return waiter.key == key;
  });
}

void Directory::withdraw(ContextId context, const Errand& errand) {
  if (!entries_.contains(errand.name)) throw Error(Code::absent, "there is no key ", quote(errand.name));
  require_owner(context, errand.name);
  erase(errand.name);
  herald_.answer(context, {errand.number, errand.name});
}

void Directory::look_up(ContextId context, const Errand& errand, Time time) {
  const Duration wait_for = std::get<Lookup>(errand.purpose).wait_for;
  if (const auto found = entries_.find(errand.name); found != entries_.end())
    return herald_.answer(context, {errand.number, errand.name, std::nullopt, found->second.value});
  if (wait_for == Duration::zero()) throw Error(Code::absent, "there is no key ", quote(errand.name));
  waiters_[context] = {errand.name, errand.number, wait_for, time + wait_for};
}

void Directory::forget(ContextId context) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.owner == context; });
  used_bytes_.erase(context);
  waiters_.erase(context);
}

void Directory::advance(Time time) {
  std::erase_if(waiters_, [&](const auto& entry) {
    const auto& [asker, waiter] = entry;
    if (time < waiter.deadline) return false;
    const Failure failure{Code::timeout, cat("no context has published the key ", quote(waiter.key),
                                             " within ", format_duration(waiter.wait_for))};
    herald_.answer(asker, {waiter.errand, waiter.key, failure});
    return true;
  });
}

std::vector<KeyFacts> Directory::facts() const {
  std::vector<KeyFacts> all;
  for (const auto& [key, entry] : entries_)
    all.push_back({key, herald_.name_of(entry.owner), std::ssize(entry.value)});
  std::map<std::string, std::vector<std::string>> awaited;
  for (const auto& [asker, waiter] : waiters_) awaited[waiter.key].push_back(herald_.name_of(asker));
  for (auto& [key, names] : awaited) all.push_back({key, "", 0, std::move(names)});
  return all;
}

}  // namespace sluice::daemon
