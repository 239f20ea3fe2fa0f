#pragma once

#include <sluice/sluice.h>

#include <cfenv>

#include "client/streams/streams.hpp"

/// What every public call does: check its pointers, find its context, and turn exceptions into codes.
namespace sluice::client {

/// Keeps the message for sluice_last_error, and gives the code. Call it in a handler.
int report_exception() noexcept;

/// What a sluice_context stands for.
struct Calls {
  Context context;
  Streams streams{context};
};
Calls& calls_at(sluice_context* handle);

/// Many models trap floating-point exceptions, which merely comparing a NaN would raise.
class TrapsOff {
 public:
  TrapsOff() : was_trapping_(fegetexcept() > 0 && std::feholdexcept(&saved_) == 0) {}
  ~TrapsOff() {
    if (was_trapping_) std::fesetenv(&saved_);
  }
  TrapsOff(const TrapsOff&) = delete;
  TrapsOff& operator=(const TrapsOff&) = delete;

 private:
  std::fenv_t saved_{};
  bool was_trapping_;
};

template <class Action>
int guarded(const Action& action) noexcept {
  const TrapsOff traps_off;
  try {
    action();
    return SLUICE_OK;
  } catch (const std::exception&) {
    return report_exception();
  }
}

/// `action` takes the context, its streams, or both.
template <class Action>
int on_context(sluice_context* handle, std::string_view call, const Action& action) noexcept {
  return guarded([&] {
    auto& [context, streams] = calls_at(handle);
    const Context::Entry entry(context, call);
    streams.settle_reservation();
    if constexpr (std::is_invocable_v<Action, Context&>) {
      action(context);
    } else if constexpr (std::is_invocable_v<Action, Streams&>) {
      action(streams);
    } else {
      action(context, streams);
    }
  });
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Error(Code::invalid, name, " is NULL");
  return pointer;
}

inline void give(sluice_ticket* out, Ticket ticket) {
  if (out != nullptr) *out = ticket;
}

}  // namespace sluice::client
