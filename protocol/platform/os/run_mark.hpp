#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocol/platform/os/descriptor.hpp"

/// Which run last wrote a file. It is kept in the extended attribute `user.sluice.run`, so that two equal
/// runs still write equal bytes.
namespace sluice::internal::os {

/// Does nothing on a file system that has no extended attributes.
void set_run(const Descriptor& file, std::string_view run);
/// Nothing if there is no such file, or if it has no mark, as after a plain copy.
std::optional<std::string> run_of(const std::filesystem::path& path);

}  // namespace sluice::internal::os
