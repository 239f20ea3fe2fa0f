#include "daemon/runtime/loop/trace_writer.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::daemon {
namespace {

using Json = nlohmann::json;

std::string text_of(const Json& event) { return event.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string name_event(std::string_view kind, std::size_t process, std::size_t thread,
                       const std::string& name) {
  return text_of(
      {{"ph", "M"}, {"name", kind}, {"pid", process}, {"tid", thread}, {"args", {{"name", name}}}});
}

}  // namespace

TraceWriter::TraceWriter(const std::string& path) : file_(path) {
  if (!file_) throw os::system_error("cannot write the trace " + quote(path));
  file_ << R"({"displayTimeUnit":"ms","traceEvents":[)";
}

TraceWriter::~TraceWriter() { file_ << "\n]}\n"; }

void TraceWriter::emit(const std::string& event) {
  file_ << (std::exchange(is_first_, false) ? "\n" : ",\n") << event;
}

void TraceWriter::write_trace(const TraceTrack& track) {
  // Processes and threads share one range of numbers, as they do in Linux.
  const auto next_number = [&] { return processes_.size() + threads_.size() + 1; };
  const auto [process, is_new_process] = processes_.try_emplace(track.process, next_number());
  if (is_new_process) emit(name_event("process_name", process->second, 0, track.process));
  const auto [thread, is_new_thread] = threads_.try_emplace({process->second, track.rank}, next_number());
  if (is_new_thread)
    emit(name_event("thread_name", process->second, thread->second, cat("rank ", track.rank)));
  for (const TraceEvent& span : track.spans) {
    emit(text_of({{"ph", "X"},
                  {"name", span.name},
                  {"pid", process->second},
                  {"tid", thread->second},
                  {"ts", (in_seconds(span.start) - in_seconds(origin_)) * 1e6},
                  {"dur", in_seconds(span.length) * 1e6}}));
  }
}

}  // namespace sluice::internal::daemon
