#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "config/xios/values.hpp"
#include "protocol/base/error.hpp"

namespace sluice::internal::xios {

class Definitions;

/// A field, a file, a grid or any other element of the XML, or a group of them.
class Element {
 public:
  /// How far a look-up goes.
  enum class Inheritance : std::uint8_t { none, groups, references };

  Element(Definitions& definitions, const ElementKind& kind, bool is_group, std::string id, std::string line)
      : definitions_(definitions),
        kind_(kind),
        is_group_(is_group),
        id_(std::move(id)),
        line_(std::move(line)) {}

  [[nodiscard]] Definitions& definitions() const { return definitions_; }
  [[nodiscard]] const ElementKind& kind() const { return kind_; }
  [[nodiscard]] bool is(std::string_view kind_name) const { return kind_.name == kind_name; }
  [[nodiscard]] bool is_group() const { return is_group_; }
  /// It is empty if the element has none.
  [[nodiscard]] const std::string& id() const { return id_; }
  /// Starts a message, as in "iodef.xml:12: field 'sst'".
  [[nodiscard]] std::string place() const;
  template <class... Parts>
  [[nodiscard]] Error error(const Parts&... parts) const {
    return {Code::invalid, place(), ": ", parts...};
  }

  [[nodiscard]] const std::vector<Element*>& children() const { return children_; }
  /// Its children of one kind, and then those in its groups.
  [[nodiscard]] std::vector<Element*> members(std::string_view kind_name) const;

  /// Without a value the attribute is reset: the element then inherits none either.
  void set(const AttributeRule& rule, std::optional<Value> value) { values_[&rule] = std::move(value); }
  void set(std::string_view name, Value value) { set(kind_.attribute(name), std::move(value)); }
  /// Null if the attribute has no value.
  [[nodiscard]] const Value* find(std::string_view name, Inheritance reach = Inheritance::references) const;
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const;
  [[nodiscard]] std::optional<double> number(std::string_view name) const { return get<double>(name); }
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view name) const { return get<double>(name); }
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const {
    return get<std::string>(name);
  }
  [[nodiscard]] std::optional<TimeSpan> span(std::string_view name) const { return get<TimeSpan>(name); }
  [[nodiscard]] std::optional<DateText> date(std::string_view name) const { return get<DateText>(name); }
  [[nodiscard]] const Array* array(std::string_view name) const { return std::get_if<Array>(find(name)); }
  /// Throws if the attribute has no value.
  template <class T>
  [[nodiscard]] T required(std::string_view name) const {
    if (const auto value = get<T>(name)) return *value;
    throw error("it needs the attribute ", quote(name));
  }
  /// Throws if it asks for something that Sluice does not do.
  void require_supported() const;

  /// The id in its field_ref, domain_ref, axis_ref or scalar_ref, whichever names its own kind.
  [[nodiscard]] const std::string* reference_id() const;
  /// The element of that id, or null if it names none. Throws if the id is unknown.
  [[nodiscard]] Element* reference() const;
  /// Itself, and then the elements that it refers to in turn. Throws if they form a cycle.
  [[nodiscard]] std::vector<const Element*> reference_chain() const;
  /// The name of a field, domain, axis or scalar in files.
  [[nodiscard]] std::string output_name() const;

  std::string content;                ///< A field's expression, or a variable's value.
  std::string group_ref;              ///< Of a group.
  mutable bool is_in_output = false;  ///< A file or an expression has taken this variable's value.

 private:
  friend class Definitions;

  template <class T>
  [[nodiscard]] std::optional<T> get(std::string_view name) const {
    const T* value = std::get_if<T>(find(name));
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }
  /// Its own entry, or else the first that one of its groups gives it.
  [[nodiscard]] const std::optional<Value>* entry(const AttributeRule& rule, bool with_groups) const;

  Definitions& definitions_;
  const ElementKind& kind_;
  bool is_group_;
  std::string id_;
  std::string line_;          ///< "iodef.xml:12". It is empty for an element that the model has made.
  std::size_t number_ = 0;    ///< It counts the elements of its kind that have no id.
  std::size_t position_ = 0;  ///< Among all elements, in the order in which they were made.
  bool is_in_grid_or_file_ = false;
  int depth_ = 0;
  std::map<const AttributeRule*, std::optional<Value>> values_;
  std::vector<const Element*> groups_;  ///< Those that it inherits from. The first has the last word.
  std::vector<Element*> children_;
};

/// Finds a text in a map without copying it.
struct TextHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};
template <class T>
using TextMap = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

/// All the elements of one context.
class Definitions {
 public:
  explicit Definitions(const std::string& context_id, const std::string& line = {});
  Definitions(const Definitions&) = delete;
  Definitions& operator=(const Definitions&) = delete;
  ~Definitions() = default;

  Element& context() { return elements_[0]; }
  Element& calendar() { return elements_[1]; }
  [[nodiscard]] const std::deque<Element>& elements() const { return elements_; }
  /// The group that is called NAME_definition.
  Element& root(std::string_view kind) { return at(kind, cat(kind, "_definition"), true); }

  /// Null if there is none.
  Element* find(const ElementKind& kind, std::string_view id, bool is_group = false);
  /// Throws, with the nearest id, if there is none.
  Element& at(std::string_view kind, std::string_view id, bool is_group = false);
  /// The known ids of a kind, in order.
  std::vector<std::string> ids(const ElementKind& kind, bool is_group = false);
  /// Adds a child. If the id is known already, that element becomes a child of `parent` as well.
  Element& add(Element& parent, const ElementKind& kind, bool is_group, std::string_view id,
               std::string line = {});
  /// Does what xios_solve_inheritance does to names: the members of grids and files will no longer
  /// take the `name` of the element that they refer to. NEMO's files owe their names of dimensions to this.
  /// `count` is the number of elements at the time of the call.
  void fix_names(std::size_t count) { elements_with_fixed_names_ = count; }
  [[nodiscard]] bool has_fixed_name(const Element& element) const {
    return element.is_in_grid_or_file_ && element.position_ < elements_with_fixed_names_;
  }
  /// Gives each group with a group_ref the attributes of that group and, for fields, a reference to each of
  /// its members. Call it once. `skips_unknown` passes over groups that the model has yet to make.
  void expand_group_references(bool skips_unknown);

 private:
  struct Index {
    TextMap<Element*> by_id;
    std::size_t anonymous = 0;
  };

  void expand(Element& group, bool skips_unknown, std::vector<const Element*>& path);

  std::deque<Element> elements_;
  std::size_t elements_with_fixed_names_ = 0;
  std::map<std::pair<const ElementKind*, bool>, Index> indices_;
};

}  // namespace sluice::internal::xios
