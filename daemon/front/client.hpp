#pragma once

#include "daemon/messages.hpp"

namespace sluice::daemon {

/// Memory that holds payload, as this front sees it and as a back on its host can find it.
struct Memory {
  std::span<std::byte> bytes;
  Location location;
};

/// One client rank, at its front.
struct Client {
  int rank = 0;
  bool pushes = false;
  std::int64_t buffer_bytes = 0;
  Memory memory;  ///< Its staging buffer or, if it pushes, the context's inbox.
  std::int64_t fetching = 0;
  std::int64_t delivered_bytes = 0;
  bool has_left = false;
};

}  // namespace sluice::daemon
