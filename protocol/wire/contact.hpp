#pragma once

#include <filesystem>
#include <string>

#include "protocol/wire/handshake.hpp"

namespace sluice::internal {

/// The content of a contact file, which is all that is needed to reach a daemon.
struct Contact {
  Address control;
  std::string token;
};

std::string format_contact(const Contact& contact);
Contact parse_contact(std::string_view text);

/// Returns $SLUICE_CONTACT, or else ./sluice.contact.
std::string default_contact();
/// Like `default_contact`, but always returns a file's path, even if $SLUICE_CONTACT selects attached mode.
std::string default_contact_path();
/// If `contact` is "attached" or "attached:FILE", returns the configuration file's path, which may be empty.
std::optional<std::string> attached_configuration(std::string_view contact);
Contact read_contact(const std::filesystem::path& path);
/// Writes the file atomically. Only its owner can read it.
void write_contact(const std::filesystem::path& path, const Contact& contact);

}  // namespace sluice::internal
