#include "client/streams/steps/time_reduction.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "client/streams/graph/cf_attributes.hpp"

namespace sluice::internal::client {
namespace {

/// So many values are converted at a time. They stay in the processor's cache until they are added.
constexpr std::int64_t chunk_values = 2048;

ArrayDescription result_of(ArrayDescription array, Operation operation) {
  array.type = definition_of(operation).result_type(array.type);
  return array;
}

}  // namespace

TimeReduction::TimeReduction(const Node& input, const Windows& windows, Operation operation, std::string time)
    : Node(result_of(input.array(), operation)),
      input_(input),
      windows_(windows),
      operation_(definition_of(operation)),
      time_(std::move(time)),
      accumulator_(operation_.make_accumulator(array().count)),
      all_cells_(array().count),
      copy_(array().count) {}

std::vector<Attribute> TimeReduction::attributes() const {
  std::vector<Attribute> result = input_.attributes();
  remove_attributes(result, {"actual_range"});
  if (operation_.result != TimeOperation::Result::one_of_them) remove_flags(result);
  if (operation_.result == TimeOperation::Result::in_their_units) remove_valid_range(result);
  if (array().type != input_.array().type) change_type(result, input_.array().type, array().type);
  append_words(result, "cell_methods", cat(time_, ": ", operation_.cell_method));
  return result;
}

bool TimeReduction::wants(std::size_t input) const { return windows_.covers_step() && Node::wants(input); }

void TimeReduction::take(std::size_t /*input*/, const Sample& sample) {
  windows_.holds_step() ? add(sample) : copy_.keep(sample);
}

void TimeReduction::add(const Sample& sample) {
  if (sample.failure != nullptr) return keep_first(failure_, *sample.failure);
  const Overlap overlap = windows_.overlap();
  const auto missing = sample.missing->interval_for(sample.type);
  const double nan = std::nan("");
  const Conversion widen(sample.type, Type::f64, reinterpret_cast<const std::byte*>(&nan));
  std::array<double, chunk_values> widened;  // NOLINT(*-member-init): clearing it would cost time.
  std::int64_t cell = 0;
  for (const auto& [offset, stride, length] : sample.cells->stretches()) {
    const bool is_raw = missing && stride == 1 && is_float(sample.type);
    for (std::int64_t done = 0; done < length;) {
      const std::int64_t count = std::min(chunk_values, length - done);
      const std::byte* from = sample.data + (offset + done * stride) * widen.from_bytes();
      if (!is_raw || !accumulator_->add_raw({from, sample.type, count, *missing}, cell, overlap)) {
        const std::span<double> values = std::span(widened).first(count);
        widen(from, stride, count, std::as_writable_bytes(values).data());
        sample.missing->replace_with_nan(values, sample.type);
        accumulator_->add(values, cell, overlap);
      }
      done += count;
      cell += count;
    }
  }
  accumulator_->end_step(overlap);
}

/// Starts a new window if the last one has ended, and adds the kept step's share to the open one.
void TimeReduction::add_copy() {
  if (std::exchange(has_sent_result_, false)) {
    accumulator_->reset();
    failure_.reset();
  }
  if (copy_.sample() && windows_.overlap().length > 0) add(*copy_.sample());
}

void TimeReduction::end_window(const Window& /*window*/) {
  add_copy();
  has_sent_result_ = true;
  if (failure_) return send({.failure = &*failure_});
  const std::span<const double> result = accumulator_->finish();
  send({std::as_bytes(result).data(), Type::f64, &all_cells_, &MissingCells::computed()});
}

void TimeReduction::end_step() {
  add_copy();
  copy_.clear();
}

void TimeReduction::save(StateArchive& archive) {
  accumulator_->save(archive);
  raise_if(failure_);
}

}  // namespace sluice::internal::client
