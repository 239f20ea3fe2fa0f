#pragma once

#include <sluice/sluice.h>

#include <atomic>
#include <thread>

#include "client/streams/run/streams.hpp"
#include "protocol/platform/os/float_modes.hpp"

/// The steps that every public call shares: checking its pointers, finding its context, and turning
/// exceptions into codes.
namespace sluice::internal::client {

/// Stores the current exception's message for sluice_last_error, and returns its code. Call it in a catch
/// block.
int report_exception(Notation notation) noexcept;

/// The object behind a sluice_context handle.
struct Session {
  Context context;
  Streams streams{context};
  std::atomic<std::thread::id> caller{};  ///< The thread that is in a call, if any is.

  /// These three return the object that handles the calls on an id: the streams for fields, and otherwise the
  /// context.
  VariableOwner& owner_of(Id id) {
    if (id == fields_collection) return streams;
    return owner_of_variable(id);
  }
  VariableOwner& owner_of_variable(Id id) {
    if (streams.has_field(id)) return streams;
    return context;
  }
  VariableOwner& owner_of_collection(Id id) {
    if (id == fields_collection) return streams;
    return context;
  }
  [[nodiscard]] bool is_in_call() const { return caller.load() != std::thread::id(); }
};
/// Returns the session of a handle. Throws if the handle is null or has been disconnected.
Session& session_at(sluice_context* handle);

/// Runs `action`, and turns an exception into an error code. `notation` is read only after a failure, so
/// `action` may set it.
template <class Action>
int guarded(const Action& action, const Notation& notation = Notation::c) noexcept {
  const FloatTrapsOff traps_off;
  try {
    action();
    return SLUICE_OK;
  } catch (const std::exception&) {
    return report_exception(notation);
  }
}

/// Whether an event handler may make a call, and whether the call runs the handlers.
enum class Order : std::uint8_t {
  /// It runs handlers. A handler may not make it, because ranks run their handlers at different times.
  ordered,
  any,    ///< It runs handlers, and a handler may make it.
  quiet,  ///< It runs no handlers, and a handler may make it.
  /// A handler may not make it. It runs no handlers, because their calls would take back the memory that it
  /// has reserved.
  reserving,
};

/// Marks this thread as the context's caller for as long as this object lives. Throws if another thread is
/// the caller. It takes no lock, because that would wait for the model's pending stores, so it can miss two
/// calls that start at the same instant.
class InCall {
 public:
  explicit InCall(Session& session)
      : caller_(session.caller), before_(caller_.load(std::memory_order_acquire)) {
    if (before_ != std::thread::id() && before_ != std::this_thread::get_id()) {
      throw Error(Code::out_of_order,
                  "another thread is in a call on this context; use a lock, or a context for each thread");
    }
    caller_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }
  ~InCall() { caller_.store(before_, std::memory_order_release); }
  InCall(const InCall&) = delete;
  InCall& operator=(const InCall&) = delete;

 private:
  std::atomic<std::thread::id>& caller_;
  std::thread::id before_;
};

/// Throws if an event handler is running.
void require_no_handler(const Context& context, std::string_view call);

/// Runs one public call on a context, and returns its code. `action` takes the Context, its Streams or the
/// whole Session. If `order` allows it, the handlers run afterwards, even if `action` fails.
template <Order order = Order::ordered, class Action>
int on_context(sluice_context* handle, std::string_view call, const Action& action) noexcept {
  Notation notation = Notation::c;
  const auto run = [&] {
    Session& session = session_at(handle);
    notation = session.context.setup().notation;
    const InCall in_call(session);
    if (order == Order::ordered || order == Order::reserving) require_no_handler(session.context, call);
    const Context::Entry entry(session.context, call);
    session.streams.put_reserved();
    const auto failure = attempt([&] {
      if constexpr (std::is_invocable_v<Action, Context&>) {
        action(session.context);
      } else if constexpr (std::is_invocable_v<Action, Streams&>) {
        action(session.streams);
      } else {
        action(session);
      }
    });
    if ((order == Order::ordered || order == Order::any) && session.context.events().has_handlers())
      session.context.run_handlers({});
    raise_if(failure);
  };
  return guarded(run, notation);
}

/// Returns `pointer`. Throws if it is null.
template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Error(Code::invalid, name, " is NULL");
  return pointer;
}

/// Stores a ticket, unless the caller has passed NULL for it.
inline void set_ticket(sluice_ticket* out, Ticket ticket) {
  if (out != nullptr) *out = ticket;
}

}  // namespace sluice::internal::client
