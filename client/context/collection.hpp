#pragma once

#include <list>
#include <map>
#include <set>

#include "client/context/stager.hpp"
#include "client/staging/layout.hpp"

namespace sluice::internal::client {

/// A collection's definitions, which the model may change between frames. This class does no communication.
class Collection {
 public:
  /// A variable, with everything that is needed to put it.
  struct Item {
    Variable variable;
    Layout layout;
    Target target;
    Bytes fill;  ///< The value that is stored for a missing cell, such as NaN in an integer variable.
    std::int64_t put_in_frame = 0;  ///< The frame that put it last, counting from 1.
    std::int64_t put_in_file = 0;   ///< The file in which it was put last, counting from 1.
    Bytes remembered;               ///< This rank's values, if it `is_remembered`.
    bool is_resent = false;         ///< If set, it is remembered even though it has a layout.

    /// Whether the client keeps the values, to write them again in each file.
    [[nodiscard]] bool is_remembered() const {
      return (variable.layout == no_layout || is_resent) && !variable.has_records();
    }
    /// Returns the remembered values, or fill if no put has succeeded.
    [[nodiscard]] Bytes remembered_or_fill() const;
    [[nodiscard]] std::int64_t staged_bytes() const;
  };

  Collection(Id id, std::string name, FileOptions options);

  [[nodiscard]] Id id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& group() const { return options_.group; }
  std::list<Item>& items() { return items_; }
  [[nodiscard]] const std::vector<Attribute>& attributes() const { return attributes_; }
  [[nodiscard]] std::optional<std::string> unlimited_name() const;

  void define_dimension(const Dimension& dimension);
  Item& define_variable(const std::string& name, Type type, std::string_view dimensions, Layout& layout);
  void remove_variable(const Item& item);
  void set_encoding(Item& item, const Encoding& encoding);
  /// `item` is null for a global attribute.
  void set_attribute(Item* item, Attribute attribute);
  void remove_attribute(Item* item, std::string_view name);

  /// Returns a number that rises whenever an attribute is set or removed.
  [[nodiscard]] std::int64_t revision() const { return revision_; }
  [[nodiscard]] Schema schema() const;
  /// Returns the schema if it has changed since the last `mark_schema_sent`.
  [[nodiscard]] std::optional<Schema> changed_schema() const;
  /// Records that the daemon now has the current schema.
  void mark_schema_sent();

 private:
  struct KnownDimension {
    std::int64_t length = 0;
    std::int64_t order = 0;  ///< Files list dimensions in the order of their first mention.
    std::int64_t users = 0;
    /// If not, it came with a variable, and is removed with the last variable that uses it.
    bool is_explicit = false;
  };

  [[nodiscard]] Dimension resolve(const std::string& name, const std::vector<Dimension>& of_layout) const;
  KnownDimension& mention(const Dimension& dimension);

  Id id_;
  std::string name_;
  FileOptions options_;
  std::map<std::string, KnownDimension> dimensions_;
  std::int64_t mentions_ = 0;
  std::list<Item> items_;
  std::set<std::string> item_names_;
  std::int64_t record_bytes_ = 0;  ///< The size of one record of all variables together.
  std::vector<Attribute> attributes_;
  std::int64_t revision_ = 0;
  bool has_changed_ = true;
};

}  // namespace sluice::internal::client
