#pragma once

#include "daemon/core/files/mapper.hpp"
#include "daemon/core/messages/messages.hpp"

namespace sluice::internal::daemon {

/// Memory that holds payload. The front uses `bytes`, and a back on the same host finds it by `location`.
struct Memory {
  std::span<std::byte> bytes;
  Location location;
  Mapper* mapper = nullptr;  ///< It is set if `bytes` come from this mapper, for `context`.
  ContextId context = 0;

  /// Returns the address of a part that is about to be read or written.
  [[nodiscard]] std::byte* use(Extent part, bool is_writing) const {
    if (mapper != nullptr)
      mapper->note_use(context, location.memory, {location.offset + part.offset, part.size}, is_writing);
    return bytes.data() + part.offset;
  }
};

/// What a front knows about one client rank.
struct Client {
  int rank = 0;
  ProcessLocation location;
  Transport transport = Transport::shm;
  std::int64_t buffer_bytes = 0;
  Memory memory;                  ///< Its staging buffer or, if it is remote, the context's inbox.
  std::int64_t requests = 0;      ///< The number of its unanswered requests.
  std::int64_t staged_bytes = 0;  ///< The payload of those requests.
  /// The number of fetches from it that have not finished.
  std::int64_t fetching = 0;
  std::int64_t delivered_bytes = 0;
  /// It has sent CloseChannel.
  bool has_left = false;

  [[nodiscard]] bool is_remote() const { return transport != Transport::shm; }
};

}  // namespace sluice::internal::daemon
