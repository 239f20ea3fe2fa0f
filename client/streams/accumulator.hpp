#pragma once

#include "client/streams/sampler.hpp"

namespace sluice::client {

/// One step's values of a field.
struct Sample {
  const std::byte* data = nullptr;
  Type type = Type::f32;
  const Sampler* sampler = nullptr;
};

/// What a step gives a window.
struct Share {
  Micros length = 0;    ///< Of their overlap.
  double fraction = 1;  ///< Of the step.
};

/// One reduction of one field over one window, cell by cell and in double. A cell's result depends on its own
/// values alone, so it is the same on any layout.
class Accumulator {
 public:
  /// A value of `marker`, which has the field's type, is missing, and so is NaN.
  Accumulator(Operation operation, Type field_type, const Bytes& marker, std::int64_t count);

  void add(const Sample& sample, Share share);
  /// The window's result, with NaN where no value counted. It may be changed, and `reset` must follow.
  std::span<double> finish();
  void reset();

  /// Its state, for a checkpoint. Only a mean and a sum have weights.
  std::span<double> values() { return values_; }
  [[nodiscard]] bool has_weights() const {
    return operation_ == Operation::mean || operation_ == Operation::sum;
  }
  [[nodiscard]] std::vector<Micros> weights() const;
  void set_weights(std::vector<Micros> weights);

 private:
  /// The values from `low` to `high` are those that would be stored as the fill.
  struct Marker {
    double low = 0;
    double high = 0;
  };

  [[nodiscard]] Marker marker_for(Type type) const;
  template <class T>
  void add(const std::byte* from, std::int64_t count, std::int64_t slot, Marker marker, Share share);

  Operation operation_;
  Type field_type_;
  double fill_;
  std::vector<double> values_;
  Micros total_ = 0;
  std::vector<Micros> missed_;  ///< What each cell lacks of the total. Empty for as long as none does.
};

}  // namespace sluice::client
