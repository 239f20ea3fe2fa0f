#include "daemon/desk/status.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "protocol/hint_keys.hpp"
#include "protocol/notation.hpp"

namespace sluice::daemon {
namespace {

using Json = nlohmann::ordered_json;
/// A context's share of each front, by the front's rank.
using Intakes = std::map<int, const IntakeFacts*>;

constexpr int status_version = 1;

double seconds_of(Duration duration) { return std::round(1000 * in_seconds(duration)) / 1000; }

std::string ranks_text(const std::vector<int>& ranks) {
  return cat("rank ", ranks.front(), ranks.size() > 1 ? cat(" (and ", ranks.size() - 1, " more)") : "");
}

Json waits_of(const ContextFacts& context, const Intakes& intakes) {
  Json waits = Json::array();
  const QueueFacts& queues = context.queues;
  std::map<std::string, std::vector<int>> late;
  for (const auto& [front, intake] : intakes) {
    const bool front_lags = std::ranges::count(queues.lagging_fronts, front) > 0;
    const std::string& next_call =
        front_lags && !queues.next_call.empty() ? queues.next_call : intake->next_call;
    for (const ClientFacts& client : intake->clients) {
      if (client.is_sending) {
        late["finish sending its data"].push_back(client.rank);
      } else if (client.lags && !next_call.empty()) {
        late[in_notation(next_call, Notation::c)].push_back(client.rank);
      }
    }
  }
  for (auto& [call, ranks] : late) {
    std::ranges::sort(ranks);
    waits.push_back({{"for", "ranks"}, {"ranks", ranks}, {"text", cat(ranks_text(ranks), " to ", call)}});
  }
  if (context.state == "paused") waits.push_back({{"for", "operator"}, {"text", "'sluice resume'"}});
  for (const CrewId crew : context.state == "paused" ? std::vector<CrewId>{} : queues.awaited_crews)
    waits.push_back({{"for", "crew"}, {"crew", crew}, {"text", cat("crew ", crew)}});
  for (const std::string& path : queues.awaited_files)
    waits.push_back({{"for", "file"}, {"path", path}, {"text", cat("the file ", quote(path), " to appear")}});
  for (const std::string& path : queues.undefined_files) {
    waits.push_back(
        {{"for", "members"}, {"path", path}, {"text", cat("other members to define ", quote(path))}});
  }
  return waits;
}

Json clients_of(const Intakes& intakes) {
  std::map<int, Json> by_rank;
  for (const auto& [front, intake] : intakes) {
    for (const ClientFacts& client : intake->clients) {
      by_rank[client.rank] = {{"rank", client.rank},
                              {"host", client.origin.machine},
                              {"pid", client.origin.process},
                              {"transport", name_of(client.transport)},
                              {"front", front},
                              {"requests", client.requests},
                              {"staged_bytes", client.staged_bytes},
                              {"buffer_bytes", client.buffer_bytes}};
    }
  }
  Json clients = Json::array();
  for (auto& [rank, client] : by_rank) clients.push_back(std::move(client));
  return clients;
}

Json context_json(const ContextFacts& context, const Service& service, const Intakes& intakes) {
  Json files = Json::array();
  for (const FileFacts& file : context.files) {
    files.push_back({{"path", file.path},
                     {"collection", file.collection},
                     {"crew", file.crew},
                     {"frames", file.frames},
                     {"closing", file.is_closing}});
  }
  return {{"id", context.context},
          {"name", context.name},
          {"service", service.name},
          {"state", context.state},
          {"clients", clients_of(intakes)},
          {"files", std::move(files)},
          {"waiting_jobs", context.queues.waiting_jobs},
          {"running_jobs", context.queues.running_jobs},
          {"frames", context.frames},
          {"written_bytes", context.written.size_bytes},
          {"written_bytes_per_second", std::llround(context.written.bytes_per_second)},
          {"read_bytes", context.read.size_bytes},
          {"read_bytes_per_second", std::llround(context.read.bytes_per_second)},
          {"waiting", waits_of(context, intakes)}};
}

Json service_json(const Picture& picture, const Service& service, const ServiceFacts& facts, Time time) {
  Json ranks = Json::array();
  for (const auto& [rank, word] : picture.ranks) {
    if (&picture.roster.service_of(rank) != &service) continue;
    const auto& [origin, resident_bytes] = word.facts.vitals;
    ranks.push_back({{"rank", rank},
                     {"role", picture.roster.role_of(rank)},
                     {"host", origin.machine},
                     {"pid", origin.process},
                     {"resident_bytes", resident_bytes},
                     {"age_seconds", seconds_of(time - word.time)}});
  }
  Json crews = Json::array();
  for (const CrewFacts& crew : facts.crews) {
    const Json job{
        {"context", crew.context}, {"activity", crew.activity}, {"seconds", seconds_of(crew.busy)}};
    crews.push_back({{"id", crew.crew},
                     {"backs", picture.roster.crews[crew.crew].backs},
                     {"open_files", crew.open_files},
                     {"queued_bytes", crew.queued_bytes},
                     {"running_jobs", crew.running_jobs},
                     {"job", crew.running_jobs > 0 ? job : Json()}});
  }
  return {{"name", service.name},
          {"ranks", std::move(ranks)},
          {"memory_bytes", picture.policy.memory_bytes},
          {"promised_bytes", facts.promised_bytes},
          {"crews", std::move(crews)}};
}

Json group_json(const Picture& picture, const GroupFacts& group) {
  constexpr std::array standings{"invited", "member", "declined", "left", "lost", "absent"};
  Json members = Json::array();
  for (const auto& [name, standing, context] : group.roll.members) {
    members.push_back({{"name", name},
                       {"state", standings.at(static_cast<std::size_t>(standing))},
                       {"context", context != 0 ? Json(context) : Json()}});
  }
  Json files = Json::array();
  if (const auto lead = picture.ranks.find(group.lead); lead != picture.ranks.end()) {
    for (const GroupFileFacts& file : lead->second.facts.service.value().group_files) {
      if (file.group != group.roll.group) continue;
      files.push_back({{"path", file.path},
                       {"state", file.state},
                       {"crew", file.crew},
                       {"waiting_for", file.awaited_members}});
    }
  }
  return {{"name", group.roll.name},
          {"service", picture.roster.service_of(group.lead).name},
          {"formed", group.has_formed},
          {"members", std::move(members)},
          {"fence_waiting_for", group.fence_laggards},
          {"files", std::move(files)}};
}

Json key_json(const KeyFacts& key) {
  return {{"key", key.key},
          {"owner", key.owner.empty() ? Json() : Json(key.owner)},
          {"size_bytes", key.size_bytes},
          {"waiters", key.waiters}};
}

Json capabilities_of(const Policy& policy) {
  std::vector<std::string> formats{"cdf1", "cdf2", "cdf5"};
  std::vector<std::string> input_formats = formats;
  if (policy.reads_netcdf4) input_formats.emplace_back("netcdf4");
  if (policy.writes_netcdf4) formats.emplace_back("netcdf4");
  std::vector<std::string> features{"prefetch", "streams", "checkpoints", "hyperslabs", "rank scope", "log"};
  std::vector<std::string> transports;
  if (!policy.is_attached) {
    features.insert(features.end(), {"services", "crews", "groups", "events", "directory"});
    transports = transport_names();
  }
  return {{"transports", transports},
          {"formats", formats},
          {"input_formats", input_formats},
          {"features", features}};
}

}  // namespace

std::string status_json(const Picture& picture, const DeskFacts& own, Time time) {
  std::map<ContextId, Intakes> intakes;
  for (const auto& [rank, word] : picture.ranks) {
    for (const IntakeFacts& intake : word.facts.intakes) intakes[intake.context][rank] = &intake;
  }
  Json services = Json::array();
  Json contexts = Json::array();
  for (const Service& service : picture.roster.services) {
    const auto lead = picture.ranks.find(service.lead());
    const ServiceFacts facts =
        lead == picture.ranks.end() ? ServiceFacts{} : lead->second.facts.service.value();
    services.push_back(service_json(picture, service, facts, time));
    for (const ContextFacts& context : facts.contexts)
      contexts.push_back(context_json(context, service, intakes[context.context]));
  }
  Json groups = Json::array();
  for (const GroupFacts& group : own.groups) groups.push_back(group_json(picture, group));
  Json keys = Json::array();
  for (const KeyFacts& key : own.keys) keys.push_back(key_json(key));
  const Json status{{"status_version", status_version},
                    {"version", SLUICE_VERSION},
                    {"protocol_version", protocol_version},
                    {"uptime_seconds", seconds_of(time - picture.start)},
                    {"attached", picture.policy.is_attached},
                    {"stopping", picture.is_stopping},
                    {"services", std::move(services)},
                    {"contexts", std::move(contexts)},
                    {"groups", std::move(groups)},
                    {"keys", std::move(keys)},
                    {"hints",
                     {{"connect", hint_keys::connect()},
                      {"collection", hint_keys::collection()},
                      {"prefetch", hint_keys::prefetch()},
                      {"inquire", hint_keys::inquire()},
                      {"variable", hint_keys::variable()},
                      {"lookup", hint_keys::lookup()}}},
                    {"capabilities", capabilities_of(picture.policy)}};
  return status.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace sluice::daemon
