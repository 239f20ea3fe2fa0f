#include "client/context/recorder.hpp"

#include <utility>

#include "protocol/limits.hpp"

namespace sluice::client {

Recorder::Recorder(const Agreement& agreement, Pipeline& pipeline)
    : is_on_(agreement.terms.tracing && agreement.rank < limits::traced_ranks), pipeline_(pipeline) {}

void Recorder::add(std::string_view call, Duration length) {
  if (!is_on_) return;
  const Span span = Span::lasting(call, length);
  Span* last = timeline_.spans.empty() ? nullptr : &timeline_.spans.back();
  // A burst of like calls makes one bar, and so do any beyond what one note should carry.
  const bool is_burst = last != nullptr && last->name == span.name &&
                        span.start - (last->start + last->length) < std::chrono::microseconds(20);
  if (is_burst || (last != nullptr && timeline_.spans.size() >= 4096)) {
    last->length = span.start + span.length - last->start;
  } else {
    timeline_.spans.push_back(span);
  }
}

void Recorder::send() {
  if (!timeline_.spans.empty()) pipeline_.tell(std::exchange(timeline_, {}));
}

}  // namespace sluice::client
