#pragma once

#include "client/context/prefetches.hpp"
#include "protocol/wire/handshake.hpp"

namespace sluice::internal::client {
/// The hints of sluice_connect. For those that are left out, the daemon's settings apply.
struct ConnectHints {
  std::optional<std::string> contact;
  Duration wait_for = std::chrono::seconds(10);
  std::optional<Duration> timeout;
  std::string service;
  std::optional<std::int64_t> buffer_bytes;
  std::optional<Transport> transport;
};

/// The hints of sluice_def_collection.
struct CollectionHints {
  FileOverrides file;
  Scope scope = Scope::context;
};

ConnectHints parse_connect_hints(const std::vector<Hint>& hints);
CollectionHints parse_collection_hints(const std::vector<Hint>& hints);
Encoding parse_variable_hints(const std::vector<Hint>& hints);
/// Returns the value of `wait_for`.
Duration parse_lookup_hints(const std::vector<Hint>& hints);
/// `type` is that of the array, or nothing for reading a header.
ReadOptions parse_read_hints(const std::vector<Hint>& hints, std::optional<Type> type);

}  // namespace sluice::internal::client
