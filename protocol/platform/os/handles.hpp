#pragma once

#include <cstdint>
#include <string>

/// The plain values by which one process finds another, its sockets and its memory.
namespace sluice::internal {

struct Address {
  std::string host;  ///< Numeric.
  std::int32_t port = 0;
  std::string machine{};  ///< The listener's host name, for messages.
  std::string network{};  ///< Of a loopback address: where it is valid, as os::network_identity has it.
};

/// Where an operator finds a process.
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
