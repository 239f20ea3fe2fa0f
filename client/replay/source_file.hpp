#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace sluice::replay {

using Shape = std::vector<std::int64_t>;
using Bytes = std::vector<std::byte>;

std::int64_t product(const Shape& shape);

struct SourceDimension {
  std::string name;
  std::int64_t length = 0;
  bool is_unlimited = false;
};

struct SourceAttribute {
  std::string name;
  int type = 0;
  std::int64_t count = 0;
  Bytes values;
};

struct SourceVariable {
  int id = 0;
  std::string name;
  int type = 0;
  std::int64_t element_bytes = 0;
  std::string record_dimension;    ///< Empty for a fixed variable.
  std::vector<std::string> names;  ///< Of the other dimensions.
  Shape shape;
  std::vector<SourceAttribute> attributes;
};

/// Any netCDF file that fits the classic data model, read through netCDF-C by this rank alone.
class SourceFile {
 public:
  explicit SourceFile(std::string path);
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;
  ~SourceFile();

  [[nodiscard]] const std::vector<SourceDimension>& dimensions() const { return dimensions_; }
  [[nodiscard]] const std::vector<SourceVariable>& variables() const { return variables_; }
  [[nodiscard]] const std::vector<SourceAttribute>& attributes() const { return attributes_; }
  [[nodiscard]] std::int64_t records() const;

  /// `start` and `count` leave out the record dimension.
  [[nodiscard]] Bytes read(const SourceVariable& variable, std::int64_t record, const Shape& start,
                           const Shape& count) const;
  /// A whole variable or global attribute, as integers. Empty if the file has none of that name.
  [[nodiscard]] Shape integers(const std::string& variable) const;
  [[nodiscard]] Shape integer_attribute(const std::string& name) const;

 private:
  void check(int status, const std::string& what) const;
  [[noreturn]] void refuse(const std::string& what) const;
  void read_header();
  [[nodiscard]] SourceVariable read_variable(int id, const std::vector<int>& dimension_ids) const;
  [[nodiscard]] std::vector<SourceAttribute> read_attributes(int variable) const;

  std::string path_;
  int id_ = -1;
  std::vector<SourceDimension> dimensions_;
  std::vector<SourceVariable> variables_;
  std::vector<SourceAttribute> attributes_;
};

}  // namespace sluice::replay
