#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocol/platform/os/descriptor.hpp"

/// Marks a file with the run that last wrote it. The mark is the extended attribute `user.sluice.run` and not
/// part of the content, so that two equal runs still write equal bytes.
namespace sluice::internal::os {

/// Sets the mark. It does nothing on a file system that has no extended attributes.
void set_run(const Descriptor& file, std::string_view run);
/// Returns the mark. Returns nothing if the file does not exist or has no mark, as after a plain copy.
std::optional<std::string> run_of(const std::filesystem::path& path);

}  // namespace sluice::internal::os
