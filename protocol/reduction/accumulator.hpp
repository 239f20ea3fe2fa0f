#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "protocol/model/types.hpp"
#include "protocol/time/calendar.hpp"

namespace sluice::internal {

/// The part of a model's step that lies in one window.
struct Overlap {
  Micros length = 0;
  double fraction = 1;  ///< Of the step's length.
};

/// The values from `low` to `high` are missing. By default only NaN is, which is always missing.
struct MissingInterval {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
};

/// Consecutive floats or doubles in the model's own memory.
struct RawValues {
  const std::byte* data = nullptr;
  Type type = Type::f64;
  std::int64_t count = 0;
  MissingInterval missing{};

  static RawValues of(std::span<const double> values) {
    return {std::as_bytes(values).data(), Type::f64, std::ssize(values)};
  }
};

/// Takes the arrays in which an accumulator or a node keeps its state, for a checkpoint. Each array has one
/// value for each cell. Its name is part of the checkpoint's format, so it must never change.
class StateArchive {
 public:
  StateArchive() = default;
  StateArchive(const StateArchive&) = delete;
  StateArchive& operator=(const StateArchive&) = delete;
  virtual ~StateArchive() = default;

  /// When saving, these copy from the array, and when restoring, into it. A cell that was not saved is
  /// restored as NaN, or as a duration of zero.
  virtual void values(std::string_view name, std::span<double> array) = 0;
  virtual void durations(std::string_view name, std::span<Micros> array) = 0;
};

/// Reduces one field over one window, cell by cell and in double. A cell's result must depend on its own
/// values alone, so that it is the same on any layout.
class Accumulator {
 public:
  Accumulator() = default;
  Accumulator(const Accumulator&) = delete;
  Accumulator& operator=(const Accumulator&) = delete;
  virtual ~Accumulator() = default;

  /// Adds one step's values for the cells from `first_cell` on. A missing value is NaN.
  virtual void add(std::span<const double> values, std::int64_t first_cell, Overlap overlap) = 0;
  /// The same without the conversion to double, which saves time. Returns false if it is not implemented.
  virtual bool add_raw(const RawValues& /*values*/, std::int64_t /*first_cell*/, Overlap /*overlap*/) {
    return false;
  }
  /// All cells of the step have been added.
  virtual void end_step(Overlap /*overlap*/) {}

  /// The window's result, with NaN for a cell that has had no value. It is valid until `reset`.
  virtual std::span<const double> finish() = 0;
  /// Starts a new window. A new accumulator is already in that state.
  virtual void reset() = 0;

  virtual void save(StateArchive& archive) = 0;
  virtual void restore(StateArchive& archive) = 0;
};

}  // namespace sluice::internal
