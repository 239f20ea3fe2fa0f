#pragma once

#include <filesystem>

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::daemon {
/// Makes FILE from what a crash left in FILE.partial, and says in a sentence what it holds. It can itself be
/// interrupted and run again. `self` has one rank.
std::string recover(const mpi::Communicator& self, const std::filesystem::path& partial);

/// The same for FILE, on this rank alone, if a crash has left a .partial file. With `records`, it throws
/// unless there is a FILE in the end, and leaves alone a .partial file that has fewer.
void recover_to_resume(const std::filesystem::path& path, std::optional<std::int64_t> records);

}  // namespace sluice::internal::daemon
