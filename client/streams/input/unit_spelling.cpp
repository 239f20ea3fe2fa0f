#include "client/streams/input/unit_spelling.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "protocol/text/text.hpp"

namespace sluice::internal::client {
namespace {

/// The usual symbol for a word in lower case. It is empty for a word that does not change the units.
std::string symbol_of(std::string word) {
  for (const std::string_view degree : {"degrees", "degree", "deg", "°"}) {
    if (word.starts_with(degree)) word.erase(0, degree.size());
  }
  std::erase(word, '_');
  static const auto& symbols = *new std::map<std::string, std::string>{
      {"kelvin", "k"},     {"celsius", "c"},     {"meter", "m"},       {"metre", "m"},  {"second", "s"},
      {"sec", "s"},        {"day", "d"},         {"pascal", "pa"},     {"mbar", "hpa"}, {"mb", "hpa"},
      {"millibar", "hpa"}, {"centimeter", "cm"}, {"kilometer", "km"},  {"watt", "w"},   {"percent", "%"},
      {"1", ""},           {"fraction", ""},     {"dimensionless", ""}};
  const auto found =
      symbols.find(word.ends_with('s') && !symbols.contains(word) ? word.substr(0, word.size() - 1) : word);
  return found == symbols.end() ? word : found->second;
}

/// Each symbol in the text, with its power.
std::map<std::string, int> powers_in(std::string_view units) {
  const std::string text = lowercase(with_plain_spaces(units));
  std::map<std::string, int> powers;
  int sign = 1;        // Of the next symbol's power.
  int group_sign = 1;  // Of the powers within brackets.
  for (std::size_t at = 0; at < text.size();) {
    const bool is_number = text[at] >= '0' && text[at] <= '9';
    const std::size_t end =
        std::min(text.find_first_of(is_number ? " */()" : " .*/()^+-0123456789", at), text.size());
    if (end == at) {
      if (text[at] == '/') sign = -group_sign;
      if (text[at] == '(') group_sign = sign;
      if (text[at] == ')') sign = group_sign = 1;
      ++at;
      continue;
    }
    std::int8_t power = 1;
    const std::size_t exponent = std::min(text.find_first_not_of("^*+", end), text.size());
    const char* const rest = std::from_chars(text.data() + exponent, text.data() + text.size(), power).ptr;
    if (const std::string symbol = symbol_of(text.substr(at, end - at)); !symbol.empty()) {
      powers[symbol] += std::exchange(sign, group_sign) * power;
    }
    at = rest - text.data();
  }
  std::erase_if(powers, [](const auto& each) { return each.second == 0; });
  return powers;
}

}  // namespace

bool are_same_units(std::string_view one, std::string_view other) {
  return powers_in(one) == powers_in(other);
}

std::optional<double> unit_factor(std::string_view from, std::string_view to) {
  if (from.empty() || to.empty()) return std::nullopt;
  if (are_same_units(from, to)) return 1;
  for (const auto& [large, small, factor] : {std::tuple("hPa", "Pa", 100.0), std::tuple("m", "cm", 100.0),
                                             std::tuple("km", "m", 1000.0), std::tuple("km", "cm", 1e5)}) {
    if (are_same_units(from, large) && are_same_units(to, small)) return factor;
    if (are_same_units(from, small) && are_same_units(to, large)) return 1 / factor;
  }
  return std::nullopt;
}

}  // namespace sluice::internal::client
