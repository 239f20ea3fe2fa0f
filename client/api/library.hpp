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
  /// Throws the first failure not yet reported, in the context's notation.
  void disconnect(bool runs_handlers = true);
};

/// A sluice_context pointer is a number that is never reused, so a stale one is an error and not a crash.
struct Library {
  std::mutex mutex;
  std::map<std::uintptr_t, std::unique_ptr<ConnectedContext>> contexts;
  std::uintptr_t last_handle = 0;
  std::atomic<std::uint64_t> disconnections = 0;
  std::unique_ptr<Process> process;

  sluice_context* add(std::unique_ptr<ConnectedContext> connected);
  std::unique_ptr<ConnectedContext> remove(sluice_context* handle);
  /// Throws the first failure, once all are disconnected.
  void disconnect_all(bool runs_handlers = true);
};

/// Never destroyed: at exit, MPI may be gone or a progress thread still running.
Library& library();

}  // namespace sluice::internal::client
