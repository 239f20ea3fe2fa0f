#pragma once

#include "client/bindings/xios/files/grid_variables.hpp"
#include "config/xios/enabled_files.hpp"

namespace sluice::internal::xios {

/// One field of a file. `values.node` is the filter.
struct FileField {
  const Element* element = nullptr;
  FieldValues values;
  TimeFilter* filter = nullptr;
};

/// The variable of one field in a file. It gives the values the file's type, packing and fill.
class FieldVariable {
 public:
  /// Collective. `times` are the names of its time coordinates.
  FieldVariable(FileEnvironment& environment, FileDefinition& definition, const EnabledFile& file,
                FileField field, GridInFile grid, const Dimension& time,
                const std::vector<std::string>& times);

  [[nodiscard]] const FileField& field() const { return field_; }
  [[nodiscard]] bool has_default_value() const { return field_.element->has("default_value"); }
  /// Converts one record.
  void convert(const Sample& sample, Bytes& record) const;
  [[nodiscard]] Bytes zeros() const { return Bytes(count_ * size_of(type_)); }
  void put(client::Context& context, const Bytes& record) const {
    context.put(id_, static_cast<int>(type_), record.data(), count_);
  }

 private:
  template <class T>
  void convert_to(const Sample& sample, std::byte* out) const;
  /// Keeps only the points that are not masked, as CF's compression by gathering does.
  void gather_points(GridStore& grids, FileDefinition& definition, GridInFile& grid);
  [[nodiscard]] AttributeList attributes(const EnabledFile& file, const ModelCalendar& calendar,
                                         const GridInFile& grid, bool has_holes) const;

  FileField field_;
  Type type_;
  std::int64_t count_;
  double fill_;
  std::optional<Packing> packing_;
  std::optional<client::Sampler> gathered_;
  Id id_ = 0;
};

}  // namespace sluice::internal::xios
