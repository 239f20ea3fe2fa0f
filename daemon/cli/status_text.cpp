#include "daemon/cli/status_text.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "protocol/base/units.hpp"
#include "protocol/text/text.hpp"

namespace sluice::internal::daemon {
namespace {
using nlohmann::json;

std::string size_at(const json& object, const char* key) {
  return format_size(object.at(key).get<std::int64_t>());
}
std::string text_at(const json& object, const char* key) {
  return printable(object.at(key).get<std::string>());
}

/// Formats numbers as in "0-3, 7". A long list is cut off after eight ranges.
std::string ranges_of(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, end = 1; first < numbers.size(); first = end++) {
    if (ranges.size() == 8) return cat(join(ranges, ", "), " and ", numbers.size() - first, " more");
    while (end < numbers.size() && numbers[end] == numbers[end - 1] + 1) ++end;
    ranges.push_back(cat(numbers[first], end - first > 1 ? cat('-', numbers[end - 1]) : ""));
  }
  return join(ranges, ", ");
}

std::string service_text(const json& service) {
  std::string text = fmt::format("service '{}': {} of each rank's {} promised to inboxes and tables\n",
                                 text_at(service, "name"), size_at(service, "promised_bytes"),
                                 size_at(service, "memory_bytes"));
  for (const json& rank : service.at("ranks")) {
    const double age = rank.at("age_seconds");
    text += fmt::format("  rank {:<4} {:<10} on {}, pid {}, {} resident{}\n", rank.at("rank").get<int>(),
                        text_at(rank, "role"), text_at(rank, "host"), rank.at("pid").get<int>(),
                        size_at(rank, "resident_bytes"), age > 1 ? fmt::format(" {:.0f} s ago", age) : "");
  }
  for (const json& crew : service.at("crews")) {
    const json& job = crew.at("job");
    text += cat("  crew ", crew.at("id"), " of backs ", ranges_of(crew.at("backs")), ": ",
                crew.at("open_files"), " file(s), ", size_at(crew, "queued_bytes"), " queued, ",
                job.is_null() ? "idle"
                              : cat(crew.at("running_jobs"), " job(s), at '", text_at(job, "activity"),
                                    "' for context ", job.at("context"), " since ", job.at("seconds"), " s"),
                '\n');
  }
  return text;
}

std::string clients_text(const json& clients) {
  struct Group {
    std::vector<int> ranks;
    std::vector<int> processes;
  };
  std::map<std::string, Group> groups;
  const json* fullest = nullptr;
  for (const json& client : clients) {
    Group& group = groups[cat("on ", text_at(client, "host"), " by ", text_at(client, "transport"))];
    group.ranks.push_back(client.at("rank"));
    group.processes.push_back(client.at("pid"));
    if (fullest == nullptr || client.at("staged_bytes") > fullest->at("staged_bytes")) fullest = &client;
  }
  std::string text;
  for (const auto& [where, group] : groups)
    text +=
        cat("  ranks    ", ranges_of(group.ranks), ' ', where, ", pids ", ranges_of(group.processes), '\n');
  if (fullest == nullptr) return text;
  return text + cat("  staged   ", size_at(*fullest, "staged_bytes"), " of ",
                    size_at(*fullest, "buffer_bytes"), " in ", fullest->at("requests"),
                    " request(s) on the fullest rank, ", fullest->at("rank"), '\n');
}

std::string context_text(const json& context) {
  std::string text =
      cat("context ", context.at("id"), " '", text_at(context, "name"), "' in service '",
          text_at(context, "service"), "': ", text_at(context, "state"), '\n',
          clients_text(context.at("clients")), "  jobs     ", context.at("running_jobs"), " running, ",
          context.at("waiting_jobs"), " waiting\n", "  written  ", size_at(context, "written_bytes"), " in ",
          context.at("frames"), " frame(s), now ", size_at(context, "written_bytes_per_second"), "/s\n");
  if (context.at("read_bytes") > 0)
    text += cat("  read     ", size_at(context, "read_bytes"), ", now ",
                size_at(context, "read_bytes_per_second"), "/s\n");
  for (const json& file : context.at("files")) {
    text += cat("  file     '", text_at(file, "path"), "' at crew ", file.at("crew"), ", ", file.at("frames"),
                " frame(s)", file.at("closing") ? ", closing\n" : "\n");
  }
  for (const json& wait : context.at("waiting")) text += cat("  waits    for ", text_at(wait, "text"), '\n');
  return text;
}

std::string group_text(const json& group) {
  std::string text = cat("group '", text_at(group, "name"), "' in service '", text_at(group, "service"),
                         "': ", group.at("formed") ? "formed\n" : "not formed\n");
  std::map<std::string, std::vector<std::string>> states;
  for (const json& member : group.at("members")) states[member.at("state")].push_back(member.at("name"));
  for (const auto& [state, names] : states) text += fmt::format("  {:<8} {}\n", state, some_of(names));
  if (const json& late = group.at("fence_waiting_for"); !late.empty())
    text += cat("  fence    waits for ", some_of(late), '\n');
  for (const json& file : group.at("files")) {
    const json& late = file.at("waiting_for");
    text += cat("  file     '", text_at(file, "path"), "' is ", text_at(file, "state"),
                late.empty() ? "" : ", and waits for " + some_of(late), '\n');
  }
  return text;
}

std::string key_text(const json& key) {
  return cat("key '", text_at(key, "key"), "': ",
             key.at("owner").is_null()
                 ? "awaited by " + some_of(key.at("waiters"))
                 : cat(size_at(key, "size_bytes"), " from '", text_at(key, "owner"), "'"),
             '\n');
}

}  // namespace

std::string status_text(const std::string& json) {
  const auto status = json::parse(json);
  const auto uptime = std::chrono::seconds(status.at("uptime_seconds").get<std::int64_t>());
  std::string text =
      cat("sluice ", text_at(status, "version"), ", up for ", format_duration(uptime), ", with ",
          status.at("contexts").size(), " context(s)", status.at("stopping") ? ", stopping\n" : "\n");
  for (const auto& service : status.at("services")) text += '\n' + service_text(service);
  if (const auto& spare = status.at("spare_ranks"); !spare.empty())
    text += cat("\nspare ranks: ", ranges_of(spare), '\n');
  for (const auto& context : status.at("contexts")) text += '\n' + context_text(context);
  for (const auto& group : status.at("groups")) text += '\n' + group_text(group);
  if (!status.at("keys").empty()) text += '\n';
  for (const auto& key : status.at("keys")) text += key_text(key);
  return text;
}

}  // namespace sluice::internal::daemon
