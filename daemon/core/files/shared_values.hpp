#pragma once

#include "protocol/model/schema.hpp"

/// Decides whether two writers agree on a variable: two members of a group, or two runs of one model.
namespace sluice::internal::daemon {
/// The result of comparing a member's values with those in the file. A cell that holds the fill value agrees
/// with anything, because it may be in a tile that a layout leaves out, or in a frame that has failed.
struct Comparison {
  struct Conflict {
    std::string ours;
    std::string theirs;
  };

  bool finds_values = false;  ///< The file has some values that are not fill.
  bool adds_values = false;   ///< The member has values where the file has fill.
  std::optional<Conflict> conflict{};
};

/// How much floating-point values may differ, beside the rounding with which the file stores them.
enum class Tolerance : std::uint8_t {
  of_values,       ///< In their last bits.
  of_coordinates,  ///< Also by a millionth of the largest value, since a grid may be computed in many ways.
};

/// Compares a writer's values with the file's. `rounding` is relative.
Comparison compare_values(const Variable& variable, double rounding, std::span<const std::byte> ours,
                          std::span<const std::byte> theirs, Tolerance tolerance = Tolerance::of_values);
/// Copies our values to the cells that hold fill in `theirs`.
void merge_values(const Variable& variable, std::span<const std::byte> ours, std::span<std::byte> theirs);
/// Formats one value with all its digits.
std::string describe_value(Type type, const std::byte* value);

}  // namespace sluice::internal::daemon
