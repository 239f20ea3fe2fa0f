#include "daemon/coordinator/stream_coverage.hpp"

#include <algorithm>
#include <utility>

namespace sluice::internal::daemon {
namespace {

constexpr std::size_t most_names_kept = 64;

}  // namespace

StreamCoverage::StreamCoverage(const std::vector<ExpectedStream>& streams) {
  for (const ExpectedStream& each : streams) streams_.emplace(each.name, Stream{each});
}

void StreamCoverage::reload(const std::vector<ExpectedStream>& streams) {
  std::map<std::string, Stream> old = std::exchange(streams_, {});
  for (const ExpectedStream& each : streams) {
    const auto kept = old.find(each.name);
    const bool is_kept = kept != old.end() && kept->second.expected.contexts == each.contexts;
    Stream& stream = streams_.emplace(each.name, is_kept ? kept->second : Stream{each}).first->second;
    const bool is_optional = each.is_optional || !is_kept || stream.expected.is_optional;
    stream.expected = each;
    stream.expected.is_optional = is_optional;
  }
}

bool StreamCoverage::Stream::has_all_reports() const {
  return expected.pools_fields && std::ranges::all_of(expected.contexts, [&](const std::string& name) {
           return reports.contains(name);
         });
}

std::optional<Failure> StreamCoverage::Stream::unknown_fields() const {
  if (reports.empty()) return std::nullopt;
  std::set<std::string> fields = reports.begin()->second.second;
  std::vector<std::string> contexts;
  for (const auto& [name, report] : reports) {
    const std::set<std::string>& absent = report.second;
    std::erase_if(fields, [&](const std::string& field) { return !absent.contains(field); });
    contexts.push_back(name);
  }
  if (fields.empty()) return std::nullopt;
  return Failure{Code::invalid,
                 cat(expected.place, ": unknown field ", some_of({fields.begin(), fields.end()}),
                     ": it is not defined by ", some_of(contexts),
                     ". Mend its name or, if it may be absent, give its entry 'optional: true'")};
}

void StreamCoverage::note_context(const std::string& name) {
  if (contexts_.size() < most_names_kept) contexts_.insert(name);
  for (auto& [key, stream] : streams_)
    stream.has_had_context = stream.has_had_context || std::ranges::count(stream.expected.contexts, name) > 0;
}

std::optional<Failure> StreamCoverage::add_report(ContextId context, const std::string& name,
                                                  const ReportStreams& report) {
  has_reports_ = true;
  for (const StreamReport& each : report.streams) {
    const auto found = streams_.find(each.stream);
    if (found == streams_.end()) continue;
    Stream& stream = found->second;
    stream.is_written = stream.is_written || each.is_written;
    if (stream.expected.pools_fields) {
      // The contexts are being run again, perhaps with other fields.
      if (stream.has_all_reports() && stream.reports[name].first != context) stream.reports.clear();
    } else if (stream.reports.size() >= most_names_kept) {
      continue;
    }
    stream.reports[name] = {context, {each.absent_fields.begin(), each.absent_fields.end()}};
  }
  for (const auto& [key, stream] : streams_) {
    const auto own = stream.reports.find(name);
    if (own == stream.reports.end() || own->second.first != context || !stream.has_all_reports()) continue;
    if (auto failure = stream.unknown_fields()) return failure;
  }
  return std::nullopt;
}

std::optional<Failure> StreamCoverage::first_unwritten() const {
  for (const auto& [name, stream] : streams_) {
    const ExpectedStream& expected = stream.expected;
    if (expected.is_optional) continue;
    // A group goes on without absent members. A model that was meant to be one has had an error at its first
    // step, unless it started other streams.
    if (expected.is_for_group && !contexts_.empty() && !has_reports_) continue;
    if (!expected.contexts.empty() && !stream.has_had_context) {
      return Failure{Code::invalid, cat(expected.place, ": nothing was written, because its context ",
                                        some_of(expected.contexts), " never came. ",
                                        contexts_.empty() ? "No context did"
                                                          : "This launch had " +
                                                                some_of({contexts_.begin(), contexts_.end()}),
                                        ". Mend the name, or leave the stream out")};
    }
    if (stream.is_written && !expected.pools_fields) continue;
    if (auto failure = stream.unknown_fields()) return failure;
  }
  return std::nullopt;
}

}  // namespace sluice::internal::daemon
