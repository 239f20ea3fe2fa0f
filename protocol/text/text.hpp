#pragma once

#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::internal {

/// The parts, streamed into one string. The client library links no formatting library.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

/// A user's text in quotes, with control characters escaped so that it cannot forge a log line.
std::string quote(std::string_view text);
std::string printable(std::string_view text);

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
/// Word processors and web pages put no-break spaces between a number and its unit.
std::string with_plain_spaces(std::string_view text);
std::vector<std::string> split_words(std::string_view text);
std::string join(const std::vector<std::string>& words, std::string_view separator);
/// As in "'a', 'b' and 3 more".
std::string some_of(const std::vector<std::string>& names);
bool is_utf8(std::string_view text);

/// How many letters must be added, removed or changed. Two neighbours that have changed places count as one.
std::size_t edit_distance(std::string_view from, std::string_view to);
/// The candidate with the smallest edit distance to `word`. There must be at least one.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

/// Whether they differ only in case, and in a quarter of their letters at most.
bool is_near_miss(std::string_view word, std::string_view other);

/// "; did you mean 'x'? Valid: x, y, z", to end a message about an unknown word.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace sluice::internal
