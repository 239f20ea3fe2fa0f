#include "daemon/lead/definitions.hpp"

#include <algorithm>

#include "daemon/core/files/group_header.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal::daemon {

void Definitions::add_schema(std::int32_t member, const std::string& path, const Schema& schema,
                             bool has_header) {
  // A model that uses a new collection name for each file would make this map grow without limit.
  if (std::ssize(series_) > limits::collections + limits::streams)
    std::erase_if(series_, [](const auto& entry) { return !entry.second.is_stream; });
  std::shared_ptr<const Schema>& latest = series_[schema.name].latest[member];
  const bool has_changed = latest && structural_change(*latest, schema);
  if (!latest || *latest != schema) latest = std::make_shared<const Schema>(schema);
  if (has_header) return;
  Pending& pending = pending_[path];
  pending.own[member] = latest;
  pending.has_changed = pending.has_changed || has_changed;
  pending.series.insert(schema.name);
  for (const std::string& name : pending.series)
    series_[name].partners.insert(pending.series.begin(), pending.series.end());
}

void Definitions::add_streams(std::int32_t member, const std::vector<Definition>& definitions) {
  streaming_.insert(member);
  for (const Definition& each : definitions) series_[each.schema.name].is_stream = true;
}

const Schema* Definitions::definition_of(std::int32_t member, const Pending& pending) const {
  if (const auto own = pending.own.find(member); own != pending.own.end()) return own->second.get();
  for (const std::string& name : pending.series) {
    const auto series = series_.find(name);
    if (series == series_.end() || pending.has_changed) continue;
    for (const std::string& partner : series->second.partners) {
      const auto found = series_.find(partner);
      if (found != series_.end() && found->second.latest.contains(member))
        return found->second.latest.at(member).get();
    }
  }
  return nullptr;
}

bool Definitions::has_no_part(std::int32_t member, const Pending& pending) const {
  const auto is_stream = [&](const std::string& name) {
    return series_.contains(name) && series_.at(name).is_stream;
  };
  return streaming_.contains(member) && !pending.has_changed && definition_of(member, pending) == nullptr &&
         std::ranges::all_of(pending.series, is_stream);
}

std::vector<std::string> Definitions::awaited(const std::string& path, const MemberList& member_list) const {
  const Pending& pending = pending_.at(path);
  std::vector<std::string> names;
  for (std::int32_t member = 0; member < std::ssize(member_list.members); ++member) {
    if (member_list.members[member].is_awaited() && definition_of(member, pending) == nullptr &&
        !has_no_part(member, pending))
      names.push_back(member_list.members[member].name);
  }
  return names;
}

Schema Definitions::build_header(const std::string& path, const MemberList& member_list) {
  const Pending pending = std::move(pending_.extract(path).mapped());
  std::vector<Contribution> contributions;
  for (std::int32_t member = 0; member < std::ssize(member_list.members); ++member) {
    const MemberEntry& own = member_list.members[member];
    contributions.push_back({own.name, definition_of(member, pending), has_no_part(member, pending),
                             own.state != MemberState::declined});
  }
  return agree_on_header(contributions, pending.own.begin()->second->options);
}

}  // namespace sluice::internal::daemon
