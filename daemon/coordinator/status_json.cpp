#include "daemon/coordinator/status_json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "protocol/model/hint_keys.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal::daemon {
namespace {

using Json = nlohmann::ordered_json;
/// One context's sessions, by the rank of their front.
using FrontSessions = std::map<int, const FrontSessionStatus*>;

constexpr int status_version = 1;

double seconds_of(Duration duration) { return std::round(1000 * in_seconds(duration)) / 1000; }

std::string ranks_text(const std::vector<int>& ranks) {
  return cat("rank ", ranks.front(), ranks.size() > 1 ? cat(" (and ", ranks.size() - 1, " more)") : "");
}

Json waits_of(const ContextStatus& context, const FrontSessions& front_sessions) {
  Json waits = Json::array();
  const QueueStatus& queues = context.queues;
  std::map<std::string, std::vector<int>> late;
  for (const auto& [front, session] : front_sessions) {
    const bool front_lags = std::ranges::count(queues.lagging_fronts, front) > 0;
    const std::string& next_call =
        front_lags && !queues.next_call.empty() ? queues.next_call : session->next_call;
    for (const ClientStatus& client : session->clients) {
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

Json clients_of(const FrontSessions& front_sessions) {
  std::map<int, Json> by_rank;
  for (const auto& [front, session] : front_sessions) {
    for (const ClientStatus& client : session->clients) {
      by_rank[client.rank] = {{"rank", client.rank},
                              {"host", client.location.machine},
                              {"pid", client.location.process},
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

Json context_json(const ContextStatus& context, const Service& service, const FrontSessions& front_sessions) {
  Json files = Json::array();
  for (const FileStatus& file : context.files) {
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
          {"clients", clients_of(front_sessions)},
          {"files", std::move(files)},
          {"waiting_jobs", context.queues.waiting_jobs},
          {"running_jobs", context.queues.running_jobs},
          {"frames", context.frames},
          {"written_bytes", context.written.size_bytes},
          {"written_bytes_per_second", std::llround(context.written.bytes_per_second)},
          {"read_bytes", context.read.size_bytes},
          {"read_bytes_per_second", std::llround(context.read.bytes_per_second)},
          {"waiting", waits_of(context, front_sessions)}};
}

Json service_json(const DaemonStatus& daemon_status, const Service& service,
                  const ServiceStatus& service_status, Time time) {
  Json ranks = Json::array();
  for (const auto& [rank, report] : daemon_status.ranks) {
    if (daemon_status.topology.is_spare(rank) || &daemon_status.topology.service_of(rank) != &service)
      continue;
    const auto& [location, resident_bytes] = report.status.process_status;
    ranks.push_back({{"rank", rank},
                     {"role", daemon_status.topology.role_of(rank)},
                     {"host", location.machine},
                     {"pid", location.process},
                     {"resident_bytes", resident_bytes},
                     {"age_seconds", seconds_of(time - report.time)}});
  }
  Json crews = Json::array();
  for (const CrewStatus& crew : service_status.crews) {
    const Json job{
        {"context", crew.context}, {"activity", crew.activity}, {"seconds", seconds_of(crew.busy)}};
    crews.push_back({{"id", crew.crew},
                     {"backs", daemon_status.topology.crews[crew.crew].backs},
                     {"open_files", crew.open_files},
                     {"queued_bytes", crew.queued_bytes},
                     {"running_jobs", crew.running_jobs},
                     {"job", crew.running_jobs > 0 ? job : Json()}});
  }
  return {{"name", service.name},
          {"ranks", std::move(ranks)},
          {"memory_bytes", daemon_status.policy.memory_bytes},
          {"promised_bytes", service_status.reserved_bytes},
          {"crews", std::move(crews)}};
}

Json group_json(const DaemonStatus& daemon_status, const GroupStatus& group) {
  constexpr std::array member_states{"invited", "member", "declined", "left", "lost", "absent"};
  Json members = Json::array();
  for (const auto& [name, state, context] : group.member_list.members) {
    members.push_back({{"name", name},
                       {"state", member_states.at(static_cast<std::size_t>(state))},
                       {"context", context != 0 ? Json(context) : Json()}});
  }
  Json files = Json::array();
  if (const auto lead = daemon_status.ranks.find(group.lead);
      lead != daemon_status.ranks.end() && lead->second.status.service) {
    for (const GroupFileStatus& file : lead->second.status.service.value().group_files) {
      if (file.group != group.member_list.group) continue;
      files.push_back({{"path", file.path},
                       {"state", file.state},
                       {"crew", file.crew},
                       {"waiting_for", file.awaited_members}});
    }
  }
  return {{"name", group.member_list.name},
          {"service", daemon_status.topology.service_of(group.lead).name},
          {"formed", group.has_formed},
          {"members", std::move(members)},
          {"fence_waiting_for", group.fence_laggards},
          {"files", std::move(files)}};
}

Json key_json(const KeyStatus& key) {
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

std::string status_json(const DaemonStatus& daemon_status, const CoordinatorStatus& own, Time time) {
  std::map<ContextId, FrontSessions> front_sessions;
  for (const auto& [rank, report] : daemon_status.ranks) {
    for (const FrontSessionStatus& session : report.status.front_sessions)
      front_sessions[session.context][rank] = &session;
  }
  Json services = Json::array();
  Json contexts = Json::array();
  for (const Service& service : daemon_status.topology.services) {
    const auto lead = daemon_status.ranks.find(service.lead());
    const ServiceStatus service_status = lead == daemon_status.ranks.end()
                                             ? ServiceStatus{}
                                             : lead->second.status.service.value_or(ServiceStatus{});
    services.push_back(service_json(daemon_status, service, service_status, time));
    for (const ContextStatus& context : service_status.contexts)
      contexts.push_back(context_json(context, service, front_sessions[context.context]));
  }
  Json groups = Json::array();
  for (const GroupStatus& group : own.groups) groups.push_back(group_json(daemon_status, group));
  Json keys = Json::array();
  for (const KeyStatus& key : own.keys) keys.push_back(key_json(key));
  const Json status{{"status_version", status_version},
                    {"version", SLUICE_VERSION},
                    {"protocol_version", protocol_version},
                    {"uptime_seconds", seconds_of(time - daemon_status.start)},
                    {"attached", daemon_status.policy.is_attached},
                    {"stopping", daemon_status.is_stopping},
                    {"services", std::move(services)},
                    {"spare_ranks", daemon_status.topology.spare_ranks()},
                    {"failed_frames", daemon_status.policy.is_attached
                                          ? Json()
                                          : Json{{"no_space", daemon_status.frames_without_space},
                                                 {"other", daemon_status.other_failed_frames}}},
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
                    {"capabilities", capabilities_of(daemon_status.policy)}};
  return status.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace sluice::internal::daemon
