#pragma once

#include <functional>

#include "client/context/collection.hpp"

namespace sluice::internal::client {

/// The public calls on definitions and puts. A Context answers them for its collections and their variables,
/// and Streams for SLUICE_FIELDS and its fields.
class VariableOwner {
 public:
  /// Parses a hyperslab. It is passed as a function, so that a parsing error fails the put.
  using Selector = std::function<std::vector<Selection>()>;

  VariableOwner() = default;
  VariableOwner(const VariableOwner&) = delete;
  VariableOwner& operator=(const VariableOwner&) = delete;
  virtual ~VariableOwner() = default;

  virtual void define_dimension(Id collection, const Dimension& dimension) = 0;
  virtual Id define_variable(Id collection, const std::string& name, Type type, std::string_view dimensions,
                             Id layout) = 0;
  /// It has an effect only in NetCDF-4. That is no error, since the YAML has the last word on the format.
  virtual void set_encoding(Id variable, const Encoding& encoding) = 0;
  /// In these two, `target` is a variable or a collection.
  virtual void set_attribute(Id target, Attribute attribute) = 0;
  virtual void remove_attribute(Id target, const std::string& name) = 0;
  virtual void free(Id id) = 0;
  [[nodiscard]] virtual const Collection::Item& item_of(Id variable) = 0;

  /// If one of the following calls throws, the frame or the window that it was for fails too. `type` is a
  /// SLUICE_ type code.
  virtual void put(Id variable, int type, const void* data, std::int64_t count) = 0;
  virtual void put_hyperslab(Id variable, const Selector& select, int type, const void* data,
                             Lengths lengths) = 0;
  /// Returns memory for the model to fill. The next call on the context puts it.
  virtual void* reserve(Id variable, std::int64_t count) = 0;
  /// Fails a put with a cause that was found before the put, and throws it.
  virtual void refuse_put(Id variable, const Failure& cause) = 0;
};

}  // namespace sluice::internal::client
