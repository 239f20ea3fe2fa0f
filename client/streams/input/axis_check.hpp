#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/streams/input/input_files.hpp"

namespace sluice::internal::client {

/// Compares the field's axes with the file's, in the dimensions that are read index by index. It finds levels
/// that run the other way, for example. An axis is skipped if one side lacks it, or if the two have units
/// that cannot be compared.
class AxisCheck {
 public:
  AxisCheck(const ModelAccess& model, const InputFiles& files) : model_(model), files_(files) {}

  /// `ours` are dimensions of the field, and `theirs` are those of the file that they are read from.
  void add(std::span<const Dimension> ours, std::span<const Dimension> theirs);
  /// Collective. Compares the axes that the model has put by now, and throws if one differs.
  void run();
  [[nodiscard]] bool needs(const Field& field) const;

 private:
  struct Axis {
    const Field* ours = nullptr;
    const Variable* theirs = nullptr;
    double factor = 1;  ///< From their units to ours.
  };

  void compare(const Axis& axis) const;

  ModelAccess model_;
  const InputFiles& files_;
  std::vector<Axis> unchecked_;
};

}  // namespace sluice::internal::client
