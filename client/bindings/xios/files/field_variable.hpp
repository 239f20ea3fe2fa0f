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
  /// Converts one record, to be put later.
  void convert(const Sample& sample, Bytes& record) const;
  [[nodiscard]] Bytes zeros() const { return Bytes(record_bytes()); }
  void put(client::Context& context, const Bytes& record) const {
    context.put(id_, static_cast<int>(type_), record.data(), count_);
  }
  /// Converts one record straight into the open frame. `spare` is for one that is too large for that. The
  /// context must not be attached.
  void put(client::Context& context, const Sample& sample, Bytes& spare) const;

 private:
  [[nodiscard]] std::int64_t record_bytes() const { return count_ * size_of(type_); }
  /// Null unless the sample has the very bytes of the record.
  [[nodiscard]] const std::byte* as_record(const Sample& sample) const;
  void convert(const Sample& sample, void* out) const;
  template <class T>
  void convert_to(const Sample& sample, T* out) const;
  /// Applies the packing. For shorts it also prepares the rounding, and throws if a value does not fit.
  void pack(std::span<double> values) const;
  /// Keeps only the points that are not masked, as CF's compression by gathering does.
  void gather_points(GridStore& grids, FileDefinition& definition, GridInFile& grid);
  [[nodiscard]] AttributeList attributes(const EnabledFile& file, const ModelCalendar& calendar,
                                         const GridInFile& grid, bool has_holes) const;

  FileField field_;
  Type type_;
  std::int64_t count_;
  double fill_;
  bool is_fill_chosen_ = false;  ///< It is the field's default_value, so the model may send it.
  std::optional<Packing> packing_;
  std::optional<client::Sampler> gathered_;
  Id id_ = 0;
};

}  // namespace sluice::internal::xios
