#pragma once

#include "protocol/model/schema.hpp"

/// Checks definitions against what netCDF, the file format and Sluice's limits allow. The client checks each
/// definition as it is made. The daemon checks the whole schema again, because it indexes memory by what a
/// schema says. The checks throw Error.
namespace sluice::internal {

/// `kind` is "variable", "context" and so on, for the message.
void check_name(std::string_view kind, std::string_view name);
/// Throws unless the file's library has stored the name as it was given.
void check_stored_name(std::string_view kind, std::string_view given, std::string_view stored);
void check_dimension(const Dimension& dimension, Format format);
void check_attribute(const Attribute& attribute, Format format);
void check_variable(const Variable& variable, Format format);
/// Throws if the variable would start too far into a CDF-1 file, which stores that offset in 31 bits.
/// `earlier_bytes` is the size of one record of all the other variables.
void check_start_offset(const Variable& variable, std::int64_t earlier_bytes, Format format);
void check_schema(const Schema& schema);

/// Returns why one file cannot hold both schemas, or nothing if at most their attributes differ.
std::optional<std::string> structural_change(const Schema& before, const Schema& after);

}  // namespace sluice::internal
