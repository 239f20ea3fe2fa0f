#pragma once

#include "protocol/platform/os/handles.hpp"

/// Identifies this process and its host.
namespace sluice::internal::os {

/// Returns a text that is equal in two processes if they can attach to each other's memory.
std::string host_identity();
/// Returns a text that is equal in two processes if they have the same loopback interface.
std::string network_identity();
/// Returns `count` random bytes from the kernel, as hexadecimal digits.
std::string random_hex(std::size_t count);
ProcessLocation own_process_location();
/// Whether no process of this user has that id any more. A signal handler may call it.
bool has_ended(std::int32_t process);
std::int64_t resident_bytes();

}  // namespace sluice::internal::os
