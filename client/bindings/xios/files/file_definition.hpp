#pragma once

#include <deque>

#include "client/bindings/xios/grids/grid_store.hpp"
#include "client/bindings/xios/steps/time_filter.hpp"

namespace sluice::internal::xios {

/// What the files of one context share.
struct FileEnvironment {
  client::Context& context;
  GridStore& grids;
  const StepClock& clock;
  std::deque<client::Ticket> tickets{};  ///< Those whose outcome has not been looked at yet.
  /// Whether a field may be put when it comes, and not only when its record is complete.
  bool puts_at_once = false;

  /// Writes a warning to the daemon's log, once for the whole context.
  void warn(const std::string& text) const;
};

/// A list of attributes that leaves out what has no value.
class AttributeList {
 public:
  AttributeList& text(const std::string& name, const std::optional<std::string>& value);
  AttributeList& number(const std::string& name, Type type, std::optional<double> value);
  /// Adds a <variable> of the XML.
  AttributeList& variable(const Element& element);

  [[nodiscard]] const std::vector<Attribute>& attributes() const { return attributes_; }

 private:
  std::vector<Attribute> attributes_;
};

struct VariableDefinition {
  std::string name;
  Type type = Type::f32;
  std::vector<Dimension> dimensions{};
  AttributeList attributes{};
  Id layout = no_layout;
};

/// The collection of one output file, with the coordinates that each of its files needs again.
class FileDefinition {
 public:
  /// `name` is for the collection.
  FileDefinition(client::Context& context, const Element& file, const std::string& name);

  [[nodiscard]] Id collection() const { return collection_; }
  [[nodiscard]] bool is_classic() const { return is_classic_; }
  [[nodiscard]] bool has(const std::string& variable) const { return names_.contains(variable); }
  void define_dimension(const Dimension& dimension) { context_.define_dimension(collection_, dimension); }
  void set_attributes(const AttributeList& list) { set_attributes(collection_, list); }
  /// A field may have a compression level of its own.
  Id define(const VariableDefinition& variable, const Element* field = nullptr);
  /// `values` must outlive this object. With `has_holes`, NaN and the cells that no rank has are missing.
  void define_coordinate(VariableDefinition variable, std::span<const double> values, bool has_holes = false);
  /// The same for values that nothing else keeps.
  void keep_coordinate(VariableDefinition variable, std::vector<double> values) {
    define_coordinate(std::move(variable), kept_.emplace_back(std::move(values)));
  }
  /// The last dimension is that of the characters.
  void define_labels(const VariableDefinition& variable, const std::vector<std::string>& labels);
  /// Puts the coordinates into the open frame.
  void put_coordinates() const;

 private:
  void set_attributes(Id target, const AttributeList& list);

  client::Context& context_;
  const Element& file_;
  bool is_classic_;
  Id collection_;
  std::set<std::string> names_;
  std::deque<std::vector<double>> kept_;
  std::vector<std::pair<Id, std::span<const double>>> coordinates_;
  std::vector<std::pair<Id, std::string>> labels_;
};

/// The type that an element's `prec` stands for.
Type type_in_file(const Element& element);

}  // namespace sluice::internal::xios
