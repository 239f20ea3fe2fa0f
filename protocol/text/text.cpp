#include "protocol/text/text.hpp"

#include <algorithm>
#include <numeric>

namespace sluice::internal {
namespace {

constexpr std::string_view blanks = " \t\r\n";

}  // namespace

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last = row;
  std::vector<std::size_t> before_last = row;
  for (std::size_t i = 0; i < from.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < to.size(); ++j) {
      row[j + 1] = std::min({last[j] + (from[i] == to[j] ? 0 : 1), last[j + 1] + 1, row[j] + 1});
      if (i > 0 && j > 0 && from[i] == to[j - 1] && from[i - 1] == to[j])
        row[j + 1] = std::min(row[j + 1], before_last[j - 1] + 1);
    }
  }
  return row.back();
}

std::string printable(std::string_view text) {
  constexpr std::size_t longest = 4200;
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out;
  for (const char letter : text.substr(0, longest)) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7f) {
      out += {'\\', 'x', digits[code / 16], digits[code % 16]};
    } else {
      out += letter;
    }
  }
  return text.size() > longest ? out + "..." : out;
}

std::string quote(std::string_view text) { return cat('\'', printable(text), '\''); }

std::string lowercase(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return out;
}

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string with_plain_spaces(std::string_view text) {
  std::string out(text);
  for (const std::string_view space : {"\u00a0", "\u202f", "\u2009"}) {
    for (auto at = out.find(space); at != std::string::npos; at = out.find(space, at)) {
      out.replace(at, space.size(), " ");
    }
  }
  return out;
}

std::string replace_all(std::string text, std::string_view part, std::string_view replacement) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += replacement.size())
    text.replace(at, part.size(), replacement);
  return text;
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    words.emplace_back(text.substr(0, text.find_first_of(blanks)));
  }
  return words;
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  std::string out;
  for (const auto& word : words) {
    if (&word != words.data()) out += separator;
    out += word;
  }
  return out;
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t most = 8;
  std::vector<std::string> quoted;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) quoted.push_back(quote(names[i]));
  return join(quoted, ", ") + (names.size() > most ? cat(" and ", names.size() - most, " more") : "");
}

std::uint64_t stable_hash(std::string_view bytes, std::uint64_t hash) {
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

bool is_utf8(std::string_view text) {
  for (std::size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i++]);
    if (lead < 0x80) continue;
    if (lead < 0xc2 || lead > 0xf4) return false;
    for (int rest = 1 + int{lead >= 0xe0} + int{lead >= 0xf0}; rest > 0; --rest, ++i) {
      if (i == text.size() || (static_cast<unsigned char>(text[i]) & 0xc0U) != 0x80) return false;
    }
  }
  return true;
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string lower = lowercase(word.substr(0, 256));
  return *std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
    return edit_distance(lower, lowercase(candidate));
  });
}

bool is_near_miss(std::string_view word, std::string_view other) {
  const auto [shorter, longer] = std::minmax({word.size(), other.size()});
  return longer - shorter <= longer / 4 && edit_distance(lowercase(word), lowercase(other)) <= longer / 4;
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates) {
  if (candidates.empty()) return "";
  constexpr std::size_t most_listed = 12;
  const std::string guess = cat("; did you mean ", quote(nearest(word, candidates)), '?');
  return candidates.size() > most_listed ? guess : cat(guess, " Valid: ", join(candidates, ", "));
}

}  // namespace sluice::internal
