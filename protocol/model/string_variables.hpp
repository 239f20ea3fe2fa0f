#pragma once

#include "protocol/model/schema.hpp"

/// A variable of strings is a variable of characters, as in CDF files. The characters along its last
/// dimension are one string, padded with NULs. Only NetCDF-4 files store it in another way.
namespace sluice::internal {

/// Returns the attributes that mark a variable of characters as strings. One is for Sluice, and the other for
/// readers of CDF files.
inline std::vector<Attribute> string_attributes() {
  return {Attribute::of_text("sluice_type", "string"), Attribute::of_text("_Encoding", "utf-8")};
}

inline bool holds_strings(const Variable& variable) {
  return variable.type == Type::text && text_of(variable.attributes, "sluice_type") == "string";
}

/// Removes the padding. A string ends at the first NUL. If there is none, blanks at its end are padding, as
/// in Fortran.
inline std::string_view unpadded(std::string_view characters) {
  const std::size_t end = characters.find('\0');
  return characters.substr(0, end != std::string_view::npos ? end : characters.find_last_not_of(' ') + 1);
}

/// Returns the smallest number of characters from which `unpadded` recovers this string.
inline std::int64_t padded_length(std::string_view string) {
  return std::ssize(string) + (string.empty() || string.ends_with(' ') ? 1 : 0);
}

}  // namespace sluice::internal
