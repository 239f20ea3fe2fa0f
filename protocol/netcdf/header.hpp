#pragma once

#include "protocol/model/reading.hpp"

/// Reads the header of a file that netCDF-C has open. These functions throw Error, on the calling rank alone.
namespace sluice::internal::netcdf {

/// Turns the status of a failed netCDF-C call into an Error.
void check(int status, std::string_view what);

/// How a variable of the header is identified and stored in netCDF-C.
struct StoredVariable {
  int group = 0;
  int id = 0;
  bool is_string = false;              ///< If so, the file lacks the last dimension that the header shows.
  std::vector<std::size_t> unlimited;  ///< The positions of its unlimited dimensions.
  std::string declared_dimension;      ///< The text of its `string_dimension_attribute`.
};

/// This attribute records the last dimension that the writer gave a variable of strings, as in
/// "name_length=16".
inline constexpr const char* string_dimension_attribute = "sluice_string_dimension";

/// A file's header, converted to Sluice's types. Strings become characters, enums become integers with CF's
/// flag attributes, and attributes of strings become text. Variables and attributes in groups are named as in
/// "ocean/temp".
struct Contents {
  Header header;
  std::vector<StoredVariable> stored;  ///< It has one entry for each of the header's variables.
  std::vector<std::string> unreadable_attributes;
  bool has_groups = false;
};

/// Reads the header. The last dimension of a variable of strings has no name and no length until
/// measure_strings is called.
Contents read_contents(int file);

}  // namespace sluice::internal::netcdf
