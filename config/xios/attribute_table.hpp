#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

/// The elements and attributes of XIOS's XML, as attributes.txt declares them.
namespace sluice::internal::xios {

enum class ValueType : std::uint8_t { text, flag, integer, real, duration, date, choice };

struct AttributeRule {
  std::string name;
  ValueType type = ValueType::text;
  int rank = 0;  ///< It is not 0 for an array.
  std::vector<std::string> choices{};
  bool is_restricted = false;  ///< Every value is refused, other than `allowed`.
  std::string allowed{};
};

struct ElementKind {
  std::string name;
  std::string tag;       ///< Its name in the XML.
  std::string parent{};  ///< For a transformation, the kind of element that it belongs to.
  bool has_groups = false;
  bool is_refused = false;
  std::map<std::string, AttributeRule, std::less<>> attributes{};

  /// Throws, with the nearest name, if it has no such attribute.
  [[nodiscard]] const AttributeRule& attribute(std::string_view attribute_name) const;
  /// Whether an element of this kind may have a child of the other, apart from groups and their members.
  [[nodiscard]] bool may_contain(const ElementKind& other) const;
};

const std::vector<ElementKind>& element_kinds();
const ElementKind& kind_named(std::string_view name);
/// Returns "; did you mean 'x'?", or nothing if there are no candidates.
std::string nearest_name(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace sluice::internal::xios
