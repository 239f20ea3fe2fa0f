#include "client/streams/plan/cf_references.hpp"

#include <algorithm>
#include <array>

#include "protocol/text/text.hpp"

namespace sluice::internal::client {
namespace {

/// One "label: name name" of an attribute. A plain list of names has no label.
struct Clause {
  std::string label;
  std::vector<std::string> names{};
};

std::vector<Clause> parse_clauses(const std::string& text) {
  std::vector<Clause> clauses;
  for (const std::string& word : split_words(text)) {
    const std::size_t colon = word.find(':');
    if (colon != std::string::npos) clauses.push_back({word.substr(0, colon)});
    if (clauses.empty()) clauses.emplace_back();
    if (colon != word.size() - 1) clauses.back().names.push_back(word.substr(colon + 1));
  }
  return clauses;
}

std::string format_clauses(const std::vector<Clause>& clauses) {
  std::vector<std::string> words;
  for (const auto& [label, names] : clauses) {
    if (names.empty()) continue;
    if (!label.empty()) words.push_back(label + ':');
    words.insert(words.end(), names.begin(), names.end());
  }
  return join(words, " ");
}

constexpr std::array reference_kinds{"coordinates",   "bounds",        "climatology",        "grid_mapping",
                                     "cell_measures", "formula_terms", "ancillary_variables"};

/// An attribute that names nothing is removed.
void set_reference(std::vector<Attribute>& attributes, const std::string& kind, const std::string& text) {
  if (text.empty()) {
    std::erase_if(attributes, [&](const Attribute& each) { return each.name == kind; });
  } else {
    set_attribute(attributes, Attribute::of_text(kind, text));
  }
}

}  // namespace

std::vector<std::string> referred_names(const std::vector<Attribute>& attributes) {
  return named_in(attributes, {"coordinates", "bounds", "climatology", "grid_mapping", "cell_measures",
                               "formula_terms", "ancillary_variables", "geometry", "node_coordinates",
                               "node_count", "part_node_count", "interior_ring"});
}

std::set<std::string> names_along(const std::vector<Attribute>& attributes,
                                  std::span<const Dimension> dimensions, const FieldLookup& lookup) {
  std::set<std::string> names;
  for (const std::string& name : referred_names(attributes)) {
    const Field* field = lookup(name);
    if (field == nullptr ||
        std::ranges::find_first_of(dimensions, field->variable().dimensions) != dimensions.end())
      names.insert(name);
  }
  return names;
}

void remove_references(std::vector<Attribute>& attributes, const std::set<std::string>& names) {
  std::map<std::string, std::string> renamed;
  for (const std::string& name : names) renamed[name] = "";
  rename_references(attributes, renamed);
}

void rename_references(std::vector<Attribute>& attributes, const std::map<std::string, std::string>& names) {
  for (const std::string kind : reference_kinds) {
    if (names.empty() || find_attribute(attributes, kind) == nullptr) continue;
    std::vector<Clause> clauses = parse_clauses(text_of(attributes, kind));
    for (Clause& clause : clauses) {
      for (std::string& name : clause.names) name = names.contains(name) ? names.at(name) : name;
      std::erase(clause.names, "");
    }
    set_reference(attributes, kind, format_clauses(clauses));
  }
}

void resolve_references(std::vector<Attribute>& attributes, const std::set<std::string>& present,
                        Unresolved& unresolved) {
  for (const std::string kind : reference_kinds) {
    std::vector<Clause> clauses = parse_clauses(text_of(attributes, kind));
    if (clauses.empty()) continue;
    const auto must_go = [&](const std::string& name) {
      if (present.contains(name)) return false;
      const bool may_be_external = kind == "cell_measures";
      (may_be_external ? unresolved.external : unresolved.removed).insert(name);
      return !may_be_external;
    };
    // In the long form of grid_mapping, the labels are variables too.
    const bool is_mapping = kind == "grid_mapping";
    std::erase_if(clauses, [&](const Clause& each) {
      return is_mapping && !each.label.empty() && must_go(each.label);
    });
    for (Clause& clause : clauses) std::erase_if(clause.names, must_go);
    std::string text = format_clauses(clauses);
    if (is_mapping && text.empty() && clauses.size() == 1) text = clauses.front().label;
    set_reference(attributes, kind, text);
  }
}

}  // namespace sluice::internal::client
