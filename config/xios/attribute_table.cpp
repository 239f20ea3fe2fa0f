#include "config/xios/attribute_table.hpp"

#include <algorithm>
#include <sstream>

#include "config/attribute_text.hpp"
#include "protocol/base/error.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::xios {
namespace {

ElementKind kind_of_line(const std::vector<std::string>& words) {
  const auto word_after = [&](std::string_view word, const std::string& otherwise) {
    const auto found = std::ranges::find(words, word);
    return found != words.end() ? found[1] : otherwise;
  };
  const std::string name = words[0].substr(1, words[0].size() - 2);
  return {name, word_after("as", name), word_after("in", ""), words.back() == "grouped",
          words.back() == "refused"};
}

AttributeRule rule_of_line(const std::vector<std::string>& words) {
  AttributeRule rule{words[0]};
  std::string type = words[1];
  if (type.find('|') != std::string::npos) {
    std::ranges::replace(type, '|', ' ');
    rule.type = ValueType::choice;
    rule.choices = split_words(type);
  } else {
    if (type.back() <= '9') {
      rule.rank = type.back() - '0';
      type.pop_back();
    }
    rule.type =
        static_cast<ValueType>(parse_choice(type, {"text", "flag", "integer", "real", "duration", "date"}));
  }
  rule.is_restricted = words.size() > 2 && words[2] != "inert";
  if (words.size() > 3) rule.allowed = words[3];
  return rule;
}

std::vector<ElementKind> read_table() {
  std::vector<ElementKind> kinds;
  std::istringstream table(xios_attribute_text);
  for (std::string line; std::getline(table, line);) {
    if (line.empty() || line[0] == '#') continue;
    const std::vector<std::string> words = split_words(line);
    if (line[0] == '[') {
      kinds.push_back(kind_of_line(words));
    } else {
      kinds.back().attributes.emplace(words[0], rule_of_line(words));
    }
  }
  return kinds;
}

}  // namespace

const AttributeRule& ElementKind::attribute(std::string_view attribute_name) const {
  const auto found = attributes.find(attribute_name);
  if (found != attributes.end()) return found->second;
  std::vector<std::string> names{"id", "src"};
  for (const auto& entry : attributes) names.push_back(entry.first);
  throw Error(Code::invalid, "unknown attribute ", quote(attribute_name),
              nearest_name(attribute_name, names));
}

bool ElementKind::may_contain(const ElementKind& other) const {
  if (name == "grid") return other.name == "domain" || other.name == "axis" || other.name == "scalar";
  if (name == "file") return other.name == "field" || other.name == "variable";
  return name == "field" ? other.name == "variable" : other.parent == name;
}

const std::vector<ElementKind>& element_kinds() {
  static const auto& kinds = *new std::vector<ElementKind>(read_table());
  return kinds;
}

const ElementKind& kind_named(std::string_view name) {
  const auto found = std::ranges::find(element_kinds(), name, &ElementKind::name);
  if (found == element_kinds().end()) throw Error(Code::internal, "there is no element ", quote(name));
  return *found;
}

std::string nearest_name(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t longest = 256;
  if (candidates.empty()) return "";
  return cat("; did you mean ", quote(nearest(word.substr(0, longest), candidates)), '?');
}

}  // namespace sluice::internal::xios
