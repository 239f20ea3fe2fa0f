#pragma once

#include "protocol/netcdf/values.hpp"

namespace sluice::replay {

using Shape = std::vector<std::int64_t>;
using internal::Bytes;
using Attributes = std::vector<internal::Attribute>;

std::int64_t product(const Shape& shape);

/// A variable of the source file.
struct SourceVariable {
  std::size_t position = 0;  ///< Its position in the file's header.
  std::string name;
  internal::Type type = internal::Type::f32;
  std::string record_dimension;    ///< Empty for a fixed variable.
  std::vector<std::string> names;  ///< The names of the other dimensions.
  Shape shape;
  Attributes attributes;
};

/// A netCDF file that this rank reads on its own, presented in a form that a collection can have. At most one
/// dimension stays unlimited, and the others become fixed at their current lengths.
class SourceFile {
 public:
  explicit SourceFile(std::string path);

  /// The length of the record dimension is given as `unlimited`.
  [[nodiscard]] const std::vector<internal::Dimension>& dimensions() const { return dimensions_; }
  [[nodiscard]] const std::vector<SourceVariable>& variables() const { return variables_; }
  [[nodiscard]] const Attributes& attributes() const { return contents_.header.attributes; }
  [[nodiscard]] std::int64_t records() const { return record_dimension_.length; }
  /// The variables that are left out, because they have no values and a fixed dimension cannot be empty.
  [[nodiscard]] const std::vector<std::string>& empty_variables() const { return empty_variables_; }

  /// `start` and `count` leave out the record dimension.
  [[nodiscard]] Bytes read(const SourceVariable& variable, std::int64_t record, const Shape& start,
                           const Shape& count) const;
  /// Calls `visit` with all the variable's values, a part at a time.
  void scan(const SourceVariable& variable, const std::function<void(const Bytes&)>& visit) const;
  /// These two read a whole variable or global attribute as integers. The result is empty if the file has
  /// none of that name.
  [[nodiscard]] Shape integers(const std::string& variable) const;
  [[nodiscard]] Shape integer_attribute(const std::string& name) const;

 private:
  void require_classic_model() const;
  void add_variable(std::size_t position);
  [[nodiscard]] Bytes read(const SourceVariable& variable, const internal::Hyperslab& box) const;

  std::string path_;
  std::optional<internal::netcdf::File> file_;
  internal::netcdf::Contents contents_;
  internal::Dimension record_dimension_;
  std::vector<internal::Dimension> dimensions_;
  std::vector<SourceVariable> variables_;
  std::vector<std::string> empty_variables_;
};

}  // namespace sluice::replay
