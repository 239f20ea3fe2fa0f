#pragma once

#include <filesystem>

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::daemon {
/// Makes FILE from what a crash left in FILE.partial, and returns a sentence that says what it holds. It is
/// safe to interrupt this and run it again. `self` has one rank.
std::string recover(const mpi::Communicator& self, const std::filesystem::path& partial);

/// Removes what a crash left, if it holds no complete frame. Returns whether it did.
bool remove_if_empty(const std::filesystem::path& partial);

/// Recovers the file `path` on this rank alone, if a crash has left a .partial file. With `records`, it
/// throws if no file exists under either name, or if the .partial file has fewer records. That file is then
/// left as it is.
void recover_to_resume(const std::filesystem::path& path, std::optional<std::int64_t> records);

}  // namespace sluice::internal::daemon
