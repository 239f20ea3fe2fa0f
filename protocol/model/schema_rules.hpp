#pragma once

#include "protocol/model/schema.hpp"

/// What netCDF, the file format and our limits allow. The client checks each definition as it is made, and
/// the daemon checks the whole again, since it indexes memory by what a schema says. All throw Error.
namespace sluice::internal {

/// `kind` is "variable", "context" and so on, for the message.
void check_name(std::string_view kind, std::string_view name);
/// Throws unless the file's library has stored the name as it was given.
void check_stored_name(std::string_view kind, std::string_view given, std::string_view stored);
void check_dimension(const Dimension& dimension, Format format);
void check_attribute(const Attribute& attribute, Format format);
void check_variable(const Variable& variable, Format format);
/// CDF-1 stores where each variable starts in 31 bits. `earlier_bytes` is one record of all the others.
void check_start_offset(const Variable& variable, std::int64_t earlier_bytes, Format format);
void check_schema(const Schema& schema);

/// Why one file cannot hold both schemas, or nothing if they differ in attributes at most.
std::optional<std::string> structural_change(const Schema& before, const Schema& after);

}  // namespace sluice::internal
