#pragma once

#include <atomic>
#include <mutex>

#include "client/api/boundary.hpp"
#include "client/api/connection.hpp"
#include "client/api/process.hpp"

namespace sluice::internal::client {

/// A context, with its connection.
struct ConnectedContext {
  std::unique_ptr<Connection> connection;
  Session session;

  ConnectedContext(std::unique_ptr<Connection> opened, Notation notation);
  /// Disconnects, and throws the first failure that has not been reported. The message is in the context's
  /// notation.
  void disconnect(bool runs_handlers = true);
};

/// The library's global state. A sluice_context pointer is really a number that is never reused, so using a
/// stale one is an error and not a crash.
struct Library {
  std::mutex mutex;
  std::map<std::uintptr_t, std::unique_ptr<ConnectedContext>> contexts;
  std::uintptr_t last_handle = 0;
  std::atomic<std::uint64_t> disconnections = 0;
  std::unique_ptr<Process> process;

  sluice_context* add(std::unique_ptr<ConnectedContext> connected);
  std::unique_ptr<ConnectedContext> remove(sluice_context* handle);
  /// Disconnects all contexts, and then throws the first failure.
  void disconnect_all(bool runs_handlers = true);
};

/// The object is never destroyed, because at exit MPI may be gone or a progress thread may still be running.
Library& library();

}  // namespace sluice::internal::client
