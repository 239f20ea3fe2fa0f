#pragma once

#include "protocol/model/reading.hpp"

/// Files that netCDF-C has open. All throw Error, on this rank alone.
namespace sluice::internal::netcdf {

void check(int status, std::string_view what);

/// How netCDF-C knows a variable of the header.
struct StoredVariable {
  int group = 0;
  int id = 0;
  bool is_string = false;              ///< Then the file lacks the last of the header's dimensions.
  std::vector<std::size_t> unlimited;  ///< The positions of its unlimited dimensions.
  std::string declared_dimension;      ///< The text of its `string_dimension_attribute`.
};

/// Keeps the last dimension that the writer gave a variable of strings, as in "name_length=16".
inline constexpr const char* string_dimension_attribute = "sluice_string_dimension";

/// A file in Sluice's terms. Strings are characters, enums are integers with CF's flags, and attributes of
/// strings are text. Variables and attributes in groups are named as in "ocean/temp".
struct Contents {
  Header header;
  std::vector<StoredVariable> stored;  ///< For each of the header's variables.
  std::vector<std::string> unreadable_attributes;
  bool has_groups = false;
};

/// The last dimension of a variable of strings has no name and no length until it is measured.
Contents read_contents(int file);

}  // namespace sluice::internal::netcdf
