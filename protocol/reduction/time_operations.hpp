#pragma once

#include <memory>
#include <string>

#include "protocol/reduction/accumulator.hpp"

namespace sluice::internal {

/// One row of the table of operations, by its position. The table is in time_operations.cpp.
enum class Operation : std::uint8_t { instant };

/// What a stream can make of a window.
struct TimeOperation {
  /// How a result relates to the values that it was made from. This decides its type, and which of the
  /// field's attributes are still true of it.
  enum class Result : std::uint8_t {
    one_of_them,     ///< As with a maximum. It keeps the field's type, flags and valid range.
    between_them,    ///< As with a mean. It is a float, and keeps the valid range.
    in_their_units,  ///< As with a sum. It is a float, and it would be wrong for a field with an add_offset.
    in_squared_units,  ///< As with a variance. It is a float, and it would be wrong for a packed field.
  };

  std::string_view name;         ///< In the YAML.
  std::string_view alias;        ///< What XIOS or CF calls it.
  std::string_view cell_method;  ///< In CF's cell_methods.
  Result result = Result::one_of_them;
  /// Makes an accumulator for so many cells. It is null for `instant`, which reduces nothing.
  std::unique_ptr<Accumulator> (*make_accumulator)(std::int64_t cells) = nullptr;

  /// The type in which its result is stored by default, for a field of that type.
  [[nodiscard]] Type result_type(Type field) const {
    return result == Result::one_of_them || is_float(field) ? field : Type::f64;
  }
};

std::span<const TimeOperation> time_operations();
const TimeOperation& definition_of(Operation operation);
bool is_valid(Operation operation);
/// Takes a name or an alias, in any letter case. Throws, with the nearest name, if it is neither.
Operation parse_operation(std::string_view text);
std::string name_of(Operation operation);

}  // namespace sluice::internal
