#include "client/context/trace_recorder.hpp"

#include <utility>

#include "protocol/base/limits.hpp"

namespace sluice::internal::client {

TraceRecorder::TraceRecorder(const ContextSetup& setup, Pipeline& pipeline)
    : is_on_(setup.flow_limits.tracing && setup.rank < limits::traced_ranks), pipeline_(pipeline) {}

void TraceRecorder::add(std::string_view call, Duration length) {
  if (!is_on_) return;
  const TraceEvent span = TraceEvent::lasting(call, length);
  TraceEvent* last = batch_.spans.empty() ? nullptr : &batch_.spans.back();
  // Calls with the same name in quick succession are merged into one event. So are any calls beyond what one
  // message should carry.
  const bool is_burst = last != nullptr && last->name == span.name &&
                        span.start - (last->start + last->length) < std::chrono::microseconds(20);
  if (is_burst || (last != nullptr && batch_.spans.size() >= 4096)) {
    last->length = span.start + span.length - last->start;
  } else {
    batch_.spans.push_back(span);
  }
}

void TraceRecorder::send() {
  if (!batch_.spans.empty()) pipeline_.send_message(std::exchange(batch_, {}));
}

}  // namespace sluice::internal::client
