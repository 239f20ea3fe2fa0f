#pragma once

#include "client/bindings/xios/files/file_definition.hpp"
#include "config/xios/enabled_files.hpp"

namespace sluice::internal::xios {

/// A <file> with the mode "read".
class InputFile {
 public:
  /// Collective. Reads the header.
  InputFile(FileEnvironment& environment, const EnabledFile& file);

  [[nodiscard]] const Element& element() const { return element_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Header& header() const { return header_; }
  /// Throws if the file lacks the field.
  [[nodiscard]] const Variable& variable_of(const Element& field) const;
  /// Gives the field's domain and axes the sizes and the coordinates that they lack.
  void complete_grid(const Element& field) const;

 private:
  void complete_axis(Element& axis, const Dimension& dimension) const;
  void complete_domain(Element& domain, const Variable& variable,
                       std::span<const Dimension> dimensions) const;
  /// This rank alone reads the values at these flat indices of the variable's first `rank` dimensions.
  [[nodiscard]] std::vector<double> read_cells(const Variable& variable, std::size_t rank,
                                               const Indices& cells) const;

  FileEnvironment& environment_;
  const Element& element_;
  std::string path_;
  Header header_;
};

}  // namespace sluice::internal::xios
