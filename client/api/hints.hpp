#pragma once

#include "protocol/handshake.hpp"

namespace sluice::client {
using namespace protocol;

/// The hints of sluice_connect. Those left out take the daemon's settings.
struct ConnectHints {
  std::optional<std::string> contact;
  Duration wait_for = std::chrono::seconds(10);
  std::optional<Duration> timeout;
  std::optional<std::int64_t> buffer_bytes;
  std::optional<Transport> transport;
};

ConnectHints parse_connect_hints(const std::vector<Hint>& hints);
FileOverrides parse_collection_hints(const std::vector<Hint>& hints);

}  // namespace sluice::client
