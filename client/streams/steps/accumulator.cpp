#include "client/streams/steps/accumulator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace sluice::client {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
/// A power of two, so it costs no precision. It keeps weighted sums far from overflowing.
constexpr double weight_scale = 0x1p-40;
/// Small enough that a second look, for missing cells, finds the values in cache.
constexpr std::int64_t chunk = 2048;

/// Takes no branch, so that it is vectorised. Tells whether any value was missing.
template <Operation Kind, class T>
[[gnu::always_inline]] inline bool reduce(const std::byte* from, std::int64_t count, double* values,
                                          double low, double high, double weight) {
  std::int64_t present = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto value = static_cast<double>(load<T>(from + i * sizeof(T)));
    const double before = values[i];
    const bool is_present = static_cast<bool>(int{value < low} | int{value > high});
    if constexpr (Kind == Operation::sum) {
      // A choice between doubles would become a branch around the multiplication.
      const std::int64_t mask = -std::int64_t{is_present};
      values[i] = before + std::bit_cast<double>(std::bit_cast<std::int64_t>(value) & mask) * weight;
      present -= mask;
    } else {
      // A comparison with NaN, the mark of an empty cell, is false.
      const bool stays = Kind == Operation::min ? before <= value : before >= value;
      values[i] = (int{is_present} & int{!stays}) != 0 ? value : before;
    }
  }
  return Kind == Operation::sum && present < count;
}

#ifdef __x86_64__
template <Operation Kind, class T, class... Arguments>
__attribute__((target("avx2"))) bool reduce_wide(Arguments... arguments) {
  return reduce<Kind, T>(arguments...);
}
#endif

template <Operation Kind, class T, class... Arguments>
bool reduce_fastest(Arguments... arguments) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return reduce_wide<Kind, T>(arguments...);
#endif
  return reduce<Kind, T>(arguments...);
}

}  // namespace

Accumulator::Accumulator(Operation operation, std::int64_t count) : operation_(operation), values_(count) {
  reset();
}

void Accumulator::reset() {
  std::ranges::fill(values_, has_weights() ? 0 : no_value);
  std::ranges::fill(missed_, 0);
  total_ = 0;
}

template <class T>
void Accumulator::add(const std::byte* from, std::int64_t count, std::int64_t slot,
                      MissingCells::Interval missing, Share share) {
  double* const values = &values_[slot];
  const auto [low, high] = missing;
  if (!has_weights()) {
    operation_ == Operation::min ? reduce_fastest<Operation::min, T>(from, count, values, low, high, 0.0)
                                 : reduce_fastest<Operation::max, T>(from, count, values, low, high, 0.0);
    return;
  }
  const double weight =
      operation_ == Operation::mean ? static_cast<double>(share.length) * weight_scale : share.fraction;
  if (!reduce_fastest<Operation::sum, T>(from, count, values, low, high, weight)) return;
  missed_.resize(values_.size());
  Micros* const missed = &missed_[slot];
  for (std::int64_t i = 0; i < count; ++i) {
    const auto value = static_cast<double>(load<T>(from + i * sizeof(T)));
    missed[i] += (int{value < low} | int{value > high}) != 0 ? 0 : share.length;
  }
}

void Accumulator::add(const Sample& sample, Share share) {
  const auto missing = sample.missing->interval_for(sample.type);
  const std::int64_t size = size_of(sample.type);
  const Conversion widen(sample.type, Type::f64, reinterpret_cast<const std::byte*>(&no_value));
  std::array<double, chunk> widened;  // NOLINT(*-member-init): clearing it would cost.
  auto* const widened_bytes = reinterpret_cast<std::byte*>(widened.data());
  std::int64_t slot = 0;
  for (const auto& [offset, step, length] : sample.cells->stretches()) {
    for (std::int64_t done = 0; done < length;) {
      const std::int64_t count = std::min(chunk, length - done);
      const std::byte* from = sample.data + (offset + done * step) * size;
      if (missing && step == 1 && sample.type == Type::f32) {
        add<float>(from, count, slot, *missing, share);
      } else if (missing && step == 1 && sample.type == Type::f64) {
        add<double>(from, count, slot, *missing, share);
      } else {
        widen(from, step, count, widened_bytes);
        if (!missing) sample.missing->replace_with_nan(std::span(widened).first(count), sample.type);
        add<double>(widened_bytes, count, slot, missing.value_or(MissingCells::only_nan), share);
      }
      done += count;
      slot += count;
    }
  }
  total_ += share.length;
}

std::span<const double> Accumulator::finish() {
  for (std::size_t i = 0; has_weights() && i < values_.size(); ++i) {
    const Micros weight = total_ - (missed_.empty() ? 0 : missed_[i]);
    const double divisor = operation_ == Operation::mean ? static_cast<double>(weight) * weight_scale : 1;
    values_[i] = weight == 0 ? no_value : values_[i] / divisor;
  }
  return values_;
}

void Accumulator::save(StateArchive& archive) {
  archive.values("values", values_);
  if (!has_weights()) return;
  std::vector<Micros> weights(values_.size(), total_);
  for (std::size_t i = 0; i < missed_.size(); ++i) weights[i] -= missed_[i];
  archive.durations("weights", weights);
}

void Accumulator::restore(StateArchive& archive) {
  archive.values("values", values_);
  if (!has_weights()) return;
  std::vector<Micros> weights(values_.size());
  archive.durations("weights", weights);
  total_ = weights.empty() ? 0 : *std::ranges::max_element(weights);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) values_[i] = 0;  // No rank may have held this cell before.
    weights[i] = total_ - weights[i];
  }
  missed_ = std::ranges::any_of(weights, std::identity()) ? std::move(weights) : std::vector<Micros>{};
}

}  // namespace sluice::client
