#include "daemon/cli/status_metrics.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "protocol/text/text.hpp"

namespace sluice::internal::daemon {
namespace {
using nlohmann::json;

std::string label(std::string_view name, const json& value) {
  std::string text;
  for (const char letter : value.is_string() ? value.get<std::string>() : value.dump()) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return cat(name, "=\"", text, '"');
}

/// Something that has metrics, such as a context.
struct Subject {
  std::string labels;
  json values;
};

struct Metric {
  std::string_view name;  ///< It is a counter if it ends in "_total", and otherwise a gauge.
  const char* key;
  std::string_view help;
};

std::string lines_of(const std::vector<Subject>& subjects, std::initializer_list<Metric> metrics) {
  std::string text;
  for (const auto& [name, key, help] : metrics) {
    text += cat("# HELP sluice_", name, ' ', help, "\n# TYPE sluice_", name,
                name.ends_with("_total") ? " counter\n" : " gauge\n");
    for (const auto& [labels, values] : subjects) {
      const json& value = values.at(key);
      text += cat("sluice_", name, labels.empty() ? "" : '{' + labels + '}', ' ',
                  value.is_boolean() ? json(value ? 1 : 0) : value, '\n');
    }
  }
  return text;
}

std::string daemon_metrics(json status) {
  status["context_count"] = status.at("contexts").size();
  status["spare_count"] = status.at("spare_ranks").size();
  std::vector<Subject> causes;
  for (const auto& [cause, count] : status.at("failed_frames").items())
    causes.push_back({label("cause", cause), {{"count", count}}});
  return lines_of({{label("version", status.at("version")), {{"one", 1}}}},
                  {{"build_info", "one", "The daemon's version."}}) +
         lines_of({{"", status}}, {{"uptime_seconds", "uptime_seconds", "The daemon's age."},
                                   {"stopping", "stopping", "Whether the daemon is stopping."},
                                   {"contexts", "context_count", "The connected contexts."},
                                   {"spare_ranks", "spare_count", "The ranks that are in no service."}}) +
         lines_of(causes, {{"failed_frames_total", "count", "The frames that could not be written."}});
}

std::string service_metrics(const json& all) {
  std::vector<Subject> services;
  std::vector<Subject> ranks;
  std::vector<Subject> crews;
  for (json service : all) {
    const std::string own = label("service", service.at("name"));
    for (const json& rank : service.at("ranks")) {
      ranks.push_back({join({own, label("rank", rank.at("rank")), label("role", rank.at("role")),
                             label("host", rank.at("host"))},
                            ","),
                       rank});
    }
    for (json crew : service.at("crews")) {
      crew["job_seconds"] = crew.at("job").is_null() ? json(0) : crew.at("job").at("seconds");
      crews.push_back({own + ',' + label("crew", crew.at("id")), crew});
    }
    service["rank_count"] = service.at("ranks").size();
    services.push_back({own, service});
  }
  return lines_of(services, {{"service_ranks", "rank_count", "The service's daemon ranks."},
                             {"service_memory_bytes", "memory_bytes", "Each rank's limit on memory."},
                             {"service_promised_bytes", "promised_bytes", "How much of that is reserved."}}) +
         lines_of(ranks, {{"rank_resident_bytes", "resident_bytes", "The rank's resident memory."},
                          {"rank_report_age_seconds", "age_seconds", "The time since the rank answered."}}) +
         lines_of(crews, {{"crew_open_files", "open_files", "The crew's open output files."},
                          {"crew_queued_bytes", "queued_bytes", "The data that waits for the crew."},
                          {"crew_job_seconds", "job_seconds", "How long its current job has taken."}});
}

std::string context_metrics(const json& all) {
  std::vector<Subject> contexts;
  for (json context : all) {
    for (const char* key : {"staged_bytes", "buffer_bytes", "requests"}) {
      std::int64_t sum = 0;
      for (const json& client : context.at("clients")) sum += client.at(key).get<std::int64_t>();
      context[key] = sum;
    }
    for (const char* key : {"clients", "files"}) context[key] = context.at(key).size();
    for (const char* state : {"paused", "failed"}) context[state] = context.at("state") == state;
    contexts.push_back({join({label("context", context.at("name")), label("id", context.at("id")),
                              label("service", context.at("service"))},
                             ","),
                        context});
  }
  return lines_of(contexts,
                  {{"context_clients", "clients", "The context's ranks."},
                   {"context_paused", "paused", "Whether an operator has paused it."},
                   {"context_failed", "failed", "Whether it has failed."},
                   {"context_open_files", "files", "Its open output files."},
                   {"context_requests", "requests", "Its ranks' unanswered requests."},
                   {"context_staged_bytes", "staged_bytes", "The data in its ranks' buffers."},
                   {"context_buffer_bytes", "buffer_bytes", "The size of those buffers."},
                   {"context_frames_total", "frames", "The frames that it has written."},
                   {"context_written_bytes_total", "written_bytes", "The data that it has written."},
                   {"context_read_bytes_total", "read_bytes", "The data that it has read."}});
}

}  // namespace

std::string status_metrics(const std::string& json) {
  const auto status = json::parse(json);
  return daemon_metrics(status) + service_metrics(status.at("services")) +
         context_metrics(status.at("contexts"));
}

}  // namespace sluice::internal::daemon
