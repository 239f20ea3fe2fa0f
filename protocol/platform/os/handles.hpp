#pragma once

#include <cstdint>
#include <string>

/// The plain values by which one process finds another, its sockets and its memory.
namespace sluice::internal {

/// The address of a TCP listener.
struct Address {
  std::string host;  ///< Numeric.
  std::int32_t port = 0;
  std::string machine{};  ///< The listener's host name, for messages.
  std::string network{};  ///< For a loopback address, the os::network_identity in which it is valid.
};

/// The host and the id of a process, by which an operator can find it.
struct ProcessLocation {
  std::string machine;
  std::int32_t process = 0;
};

/// How another process on the same host finds a piece of shared memory.
struct MemoryHandle {
  std::int32_t process = 0;
  std::int32_t descriptor = 0;
  std::int64_t size_bytes = 0;
  std::uint64_t inode = 0;
};

}  // namespace sluice::internal
