#pragma once

#include <cstdint>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::internal {

/// Streams the parts into one string. The client library links no formatting library.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

/// Puts a user's text in quotes, and escapes its control characters so that it cannot forge a log line.
std::string quote(std::string_view text);
/// Escapes control characters, and shortens a very long text.
std::string printable(std::string_view text);

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
/// Replaces the no-break and thin spaces that word processors and web pages put between a number and its
/// unit.
std::string with_plain_spaces(std::string_view text);
std::string replace_all(std::string text, std::string_view part, std::string_view replacement);
std::vector<std::string> split_words(std::string_view text);
std::string join(const std::vector<std::string>& words, std::string_view separator);
/// Lists the first few names, as in "'a', 'b' and 3 more".
std::string some_of(const std::vector<std::string>& names);
/// Adds bytes to an FNV-1a hash. Checkpoints store the result, so it must be the same in every build.
std::uint64_t stable_hash(std::string_view bytes, std::uint64_t hash = 0xcbf29ce484222325);
bool is_utf8(std::string_view text);

/// Returns how many letters must be added, removed or changed. Swapping two neighbours counts as one change.
std::size_t edit_distance(std::string_view from, std::string_view to);
/// Returns the candidate with the smallest edit distance to `word`. There must be at least one.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

/// Whether the words differ in at most a quarter of their letters, ignoring case.
bool is_near_miss(std::string_view word, std::string_view other);

/// Returns "; did you mean 'x'? Valid: x, y, z", to append to a message about an unknown word.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace sluice::internal
