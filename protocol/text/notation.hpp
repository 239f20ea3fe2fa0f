#pragma once

#include <algorithm>
#include <cstdint>

#include "protocol/text/text.hpp"

/// Words messages for both C and Fortran callers.
///
/// C and Python name the slowest dimension first and count from 0. Fortran names the fastest first and counts
/// from 1. The code that makes a message seldom knows who will read it, so a message holds both wordings
/// until it leaves Sluice through the API or the log. Control characters mark the wordings, and `quote` and
/// `printable` keep those characters out of users' text.
namespace sluice::internal {

enum class Notation : std::uint8_t { c, fortran };
constexpr bool is_valid(Notation notation) { return notation <= Notation::fortran; }

inline constexpr char c_wording_start = '\x1c';
inline constexpr char fortran_wording_start = '\x1d';
inline constexpr char wording_end = '\x1e';

/// Returns the message with only the wordings of one notation.
inline std::string in_notation(std::string_view message, Notation notation) {
  std::string text;
  bool is_shown = true;
  for (const char letter : message) {
    if (letter == c_wording_start || letter == fortran_wording_start) {
      is_shown = (letter == c_wording_start) == (notation == Notation::c);
    } else if (letter == wording_end) {
      is_shown = true;
    } else if (is_shown) {
      text += letter;
    }
  }
  return text;
}

/// Makes a part of a message that has two wordings.
inline std::string c_or_fortran(std::string_view for_c, std::string_view for_fortran) {
  return c_wording_start + in_notation(for_c, Notation::c) + fortran_wording_start +
         in_notation(for_fortran, Notation::fortran) + wording_end;
}

/// Formats a start, an index or the number of a record. `index` counts from 0.
inline std::string index_text(std::int64_t index) {
  return c_or_fortran(cat(index), index < 0 ? cat(index + 1) : cat(static_cast<std::uint64_t>(index) + 1));
}

/// Formats a list such as "(a, b)". `entries` has one entry for each dimension, slowest first.
inline std::string dimension_list(std::vector<std::string> entries) {
  const std::string for_c = join(entries, ", ");
  std::ranges::reverse(entries);
  return cat('(', c_or_fortran(for_c, join(entries, ", ")), ')');
}

/// Quotes a caller's `dims` argument. `names` has the slowest dimension first.
inline std::string quote_dimensions(std::string_view names) {
  std::vector<std::string> words = split_words(names);
  std::ranges::reverse(words);
  return c_or_fortran(quote(names), quote(join(words, " ")));
}

/// Returns a reminder for Fortran callers, to append to a message about dimensions in the wrong order.
inline std::string order_reminder() {
  return c_or_fortran("", "; Fortran names the fastest dimension first, as in 'x y time'");
}

}  // namespace sluice::internal
