#pragma once

#include <filesystem>
#include <string>

#include "protocol/wire/handshake.hpp"

namespace sluice::internal {

/// All that is needed to reach a daemon.
struct Contact {
  Address control;
  std::string token;
};

std::string format_contact(const Contact& contact);
Contact parse_contact(std::string_view text);

/// $SLUICE_CONTACT, or else ./sluice.contact.
std::string default_contact();
/// The same, for those who need a file whatever the models are told.
std::string default_contact_path();
/// If `contact` is "attached" or "attached:FILE", the configuration file, which may be empty.
std::optional<std::string> attached_configuration(std::string_view contact);
Contact read_contact(const std::filesystem::path& path);
/// Atomic, and readable by the owner alone.
void write_contact(const std::filesystem::path& path, const Contact& contact);

}  // namespace sluice::internal
