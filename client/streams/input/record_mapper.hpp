#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "client/streams/derive/field_coordinates.hpp"
#include "client/streams/input/axis_check.hpp"
#include "client/streams/input/input_files.hpp"
#include "client/streams/parallel/gather.hpp"
#include "client/streams/regrid/weights.hpp"

namespace sluice::internal::client {

/// Brings a record of an input from the ranks that have read it into the model's arrays, and regrids it on
/// the way if the rule says so. Halos that lie within the array are filled too.
class RecordMapper {
 public:
  /// Collective. Throws if the file's variable does not fit the field.
  RecordMapper(const ModelAccess& model, const InputRule& rule, const InputFiles& files, const Field& field);

  /// How the ranks read a record.
  [[nodiscard]] const ArrayDescription& file_array() const { return file_array_; }
  /// The number of elements in the model's array, and those of them that get values.
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] const std::vector<Range>& filled() const { return filled_; }
  [[nodiscard]] bool needs(const Field& field) const {
    return axes_.needs(field) || (unchecked_ && std::ranges::count(unchecked_->fields, &field) > 0);
  }

  /// Collective. Once the model has put its coordinates, throws if the file's cells lie elsewhere.
  void check_same_grid();
  /// Collective. Gives the model's array, as floats or as doubles, from this rank's part of a record.
  [[nodiscard]] Bytes map(std::span<const double> record, Type type) const;

 private:
  void require_same_shape() const;
  /// Gives the positions of the field's horizontal dimensions.
  Range plan_regridding(const std::optional<FieldCoordinates>& own);
  void check_horizontal_grid();
  [[nodiscard]] Grid file_grid(bool with_bounds) const;
  void plan_delivery(const ArrayDescription& source);
  template <class T>
  void scatter(std::span<const double> values, T* array) const;

  ModelAccess model_;
  const InputRule& rule_;
  const InputFiles& files_;
  const Field& field_;
  ArrayDescription file_array_;
  std::optional<Coordinates> file_coordinates_;
  std::optional<FieldCoordinates> unchecked_;  ///< The model's coordinates, until they have been compared.
  AxisCheck axes_;
  Geometry file_geometry_;
  std::optional<Weights> weights_;
  std::optional<Gather> for_weights_;
  std::optional<Gather> for_model_;
  Sampler view_{0};    ///< Where each of the model's cells is among the gathered ones.
  Sampler memory_{0};  ///< Where each is in its array.
  std::int64_t count_ = 0;
  std::vector<Range> filled_;
};

}  // namespace sluice::internal::client
