#pragma once

#include <filesystem>

#include "protocol/mpi/communicator.hpp"

namespace sluice::daemon {
using namespace protocol;

/// Makes FILE from what a crash left in FILE.partial, and says in a sentence what it holds. It can itself be
/// interrupted and run again. `self` has one rank.
std::string recover(const mpi::Communicator& self, const std::filesystem::path& partial);

}  // namespace sluice::daemon
