#pragma once

#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// Memory that holds payload, as this front sees it and as a back on its host can find it.
struct Memory {
  std::span<std::byte> bytes;
  Location location;
};

/// One client rank, at its front.
struct Client {
  int rank = 0;
  ProcessLocation process_location;
  Transport transport = Transport::shm;
  std::int64_t buffer_bytes = 0;
  Memory memory;                  ///< Its staging buffer or, if it is remote, the context's inbox.
  std::int64_t requests = 0;      ///< That have not been answered,
  std::int64_t staged_bytes = 0;  ///< and their payload.
  std::int64_t fetching = 0;
  std::int64_t delivered_bytes = 0;
  bool has_left = false;

  [[nodiscard]] bool is_remote() const { return transport != Transport::shm; }
};

}  // namespace sluice::internal::daemon
