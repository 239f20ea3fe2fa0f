#include "client/api/library.hpp"

#include <utility>

namespace sluice::internal::client {
namespace {

auto find_context(sluice_context* handle) {
  const auto found = library().contexts.find(reinterpret_cast<std::uintptr_t>(required(handle, "context")));
  if (found == library().contexts.end()) throw Error(Code::unknown_id, "the context has been disconnected");
  return found;
}

ContextSetup with_notation(ContextSetup setup, Notation notation) {
  setup.notation = notation;
  return setup;
}

}  // namespace

ConnectedContext::ConnectedContext(std::unique_ptr<Connection> opened, Notation notation)
    : connection(std::move(opened)), session{{*connection, with_notation(connection->setup(), notation)}} {}

void ConnectedContext::disconnect(bool runs_handlers) {
  Context& context = session.context;
  std::optional<Failure> failure;
  {
    const Context::Entry entry(context, "sluice_disconnect");
    context.abandon_reads();
    session.streams.put_reserved();
    const auto stop_failure = attempt([this] { session.streams.finish(); });
    failure = attempt([&] { context.disconnect(); });
    keep_first(failure, stop_failure);
    if (runs_handlers) context.run_handlers({});
  }
  if (const auto closing_state = context.closing_state())
    keep_first(failure, attempt([&] { connection->disconnect(closing_state->is_orderly); }));
  if (failure) throw Error(failure->code, in_notation(failure->message, context.setup().notation));
}

sluice_context* Library::add(std::unique_ptr<ConnectedContext> connected) {
  const std::scoped_lock lock(mutex);
  last_handle += alignof(std::max_align_t);
  contexts[last_handle] = std::move(connected);
  return reinterpret_cast<sluice_context*>(last_handle);  // NOLINT(performance-no-int-to-ptr)
}

std::unique_ptr<ConnectedContext> Library::remove(sluice_context* handle) {
  const std::scoped_lock lock(mutex);
  auto entry = contexts.extract(find_context(handle));
  ++disconnections;
  return std::move(entry.mapped());
}

void Library::disconnect_all(bool runs_handlers) {
  std::optional<Failure> failure;
  ++disconnections;
  for (const auto& entry : std::exchange(contexts, {}))
    keep_first(failure, attempt([&] { entry.second->disconnect(runs_handlers); }));
  raise_if(failure);
}

Library& library() {
  static auto* const instance = new Library;
  return *instance;
}

/// A thread remembers its last context, because taking the lock would wait for the model's pending stores.
Session& session_at(sluice_context* handle) {
  struct Remembered {
    sluice_context* handle = nullptr;
    Session* session = nullptr;
    std::uint64_t disconnections = 0;
  };
  thread_local Remembered last;
  if (handle == nullptr || last.handle != handle || last.disconnections != library().disconnections) {
    const std::scoped_lock lock(library().mutex);
    last = {handle, &find_context(handle)->second->session, library().disconnections};
  }
  return *last.session;
}

}  // namespace sluice::internal::client
