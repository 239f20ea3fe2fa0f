#pragma once

#include <list>
#include <span>
#include <vector>

#include "client/streams/plan/field.hpp"

namespace sluice::internal::client {

/// Owns the fields that the model has not defined.
class FieldStore {
 public:
  /// `time` is the name of the time dimension.
  explicit FieldStore(std::string time) : time_(std::move(time)) {}

  [[nodiscard]] const std::string& time() const { return time_; }
  [[nodiscard]] const std::list<Field>& fields() const { return fields_; }

  struct Definition {
    std::string name;
    Type type = Type::f64;
    std::vector<Dimension> shape;  ///< Without time.
    Layout layout;
    std::vector<Attribute> attributes{};
    bool is_fixed = true;
  };

  Field& add(Definition definition);
  /// Adds a coordinate, with this rank's values.
  const Field& add_companion(Definition definition, std::span<const std::byte> values);

 private:
  std::string time_;
  std::list<Collection> collections_;  ///< One for each field, since their dimensions may differ in length.
  std::list<Field> fields_;
};

/// Makes text attributes of pairs of a name and a value. It leaves out those whose value is empty.
std::vector<Attribute> text_attributes(std::initializer_list<std::pair<std::string, std::string>> pairs);

}  // namespace sluice::internal::client
