#pragma once

#include <fstream>
#include <map>

#include "daemon/messages.hpp"

namespace sluice::daemon {

/// Writes the timeline in Chrome's trace event format, which Perfetto opens. Events go out as they come, so
/// the trace costs no memory.
class Trace {
 public:
  explicit Trace(const std::string& path);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  void draw(const Track& track);

 private:
  void emit(const std::string& event);

  std::ofstream file_;
  Duration origin_ = Span::lasting("", {}).start;
  bool is_first_ = true;
  std::map<std::string, std::size_t> processes_;
  std::map<std::pair<std::size_t, int>, std::size_t> threads_;
};

}  // namespace sluice::daemon
