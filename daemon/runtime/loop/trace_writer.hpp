#pragma once

#include <fstream>
#include <map>

#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// Writes the timeline in Chrome's trace event format, which Perfetto opens. Events are written as they
/// arrive, so the trace takes no memory.
class TraceWriter {
 public:
  explicit TraceWriter(const std::string& path);
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;
  ~TraceWriter();

  void write_trace(const TraceTrack& track);

 private:
  void emit(const std::string& event);

  std::ofstream file_;
  Duration origin_ = TraceEvent::lasting("", {}).start;
  bool is_first_ = true;
  std::map<std::string, std::size_t> processes_;
  std::map<std::pair<std::size_t, int>, std::size_t> threads_;
};

}  // namespace sluice::internal::daemon
