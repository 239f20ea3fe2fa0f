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

/// Keeps the arrays of the parts of the day apart. Those of the first have their plain names.
class PartArchive final : public StateArchive {
 public:
  PartArchive(StateArchive& archive, std::size_t part)
      : archive_(archive), suffix_(part > 0 ? cat('_', part) : "") {}

  void values(std::string_view name, std::span<double> array) override {
    archive_.values(cat(name, suffix_), array);
  }
  void durations(std::string_view name, std::span<Micros> array) override {
    archive_.durations(cat(name, suffix_), array);
  }

 private:
  StateArchive& archive_;
  std::string suffix_;
};

}  // namespace

std::vector<Attribute> reduced_attributes(std::vector<Attribute> attributes, Type type, Operation operation,
                                          const std::string& time, bool is_cycle) {
  using enum TimeOperation::Result;
  const TimeOperation& definition = definition_of(operation);
  remove_attributes(attributes, {"actual_range"});
  if (definition.result != one_of_them) remove_flags(attributes);
  if (definition.result != one_of_them && definition.result != between_them) remove_valid_range(attributes);
  if (definition.result_type(type) != type) change_type(attributes, type, definition.result_type(type));
  if (const std::string units = text_of(attributes, "units");
      definition.result == in_squared_units && !units.empty() && units != "1") {
    const bool is_one_word =
        std::ranges::all_of(units, [](unsigned char letter) { return std::isalpha(letter) != 0; });
    set_attribute(attributes,
                  Attribute::of_text("units", is_one_word ? units + '2' : cat('(', units, ")^2")));
  }
  const std::string method = cat(time, ": ", definition.cell_method);
  append_words(attributes, "cell_methods",
               is_cycle ? cat(method, " within days ", method, " over days") : method);
  return attributes;
}

void accumulate(Accumulator& accumulator, const Sample& sample, Overlap overlap) {
  const auto missing = sample.missing->interval_for(sample.type);
  const double nan = std::nan("");
  const Conversion widen(sample.type, Type::f64, reinterpret_cast<const std::byte*>(&nan));
  std::array<double, chunk_values> widened;  // NOLINT(*-member-init): clearing it would cost time.
  std::int64_t cell = 0;
  for (const auto& [offset, stride, length] : sample.cells->stretches()) {
    if (offset < 0) {
      cell += length;
      continue;
    }
    const bool is_raw = missing && stride == 1 && is_float(sample.type);
    for (std::int64_t done = 0; done < length;) {
      const std::int64_t count = std::min(chunk_values, length - done);
      const std::byte* from = sample.data + (offset + done * stride) * widen.from_bytes();
      if (!is_raw || !accumulator.add_raw({from, sample.type, count, *missing}, cell, overlap)) {
        const std::span<double> values = std::span(widened).first(count);
        widen(from, stride, count, std::as_writable_bytes(values).data());
        sample.missing->replace_with_nan(values, sample.type);
        accumulator.add(values, cell, overlap);
      }
      done += count;
      cell += count;
    }
  }
  accumulator.end_step(overlap);
}

TimeReduction::TimeReduction(const Node& input, const Windows& windows, Operation operation, std::string time)
    : Node(result_of(input.array(), operation)),
      input_(input),
      windows_(windows),
      operation_(operation),
      time_(std::move(time)),
      accumulators_(windows.day_parts().count()),
      all_cells_(array().count),
      copy_(array().count) {
  for (auto& accumulator : accumulators_)
    accumulator = definition_of(operation).make_accumulator(array().count);
}

std::vector<Attribute> TimeReduction::attributes() const {
  return reduced_attributes(input_.attributes(), input_.array().type, operation_, time_,
                            windows_.day_parts().is_cycle());
}

bool TimeReduction::wants(std::size_t input) const { return windows_.covers_step() && may_want(input); }

void TimeReduction::take(std::size_t /*input*/, const Sample& sample) {
  if (sample.window == nullptr) return windows_.holds_step() ? add_step(sample) : copy_.keep(sample);
  // The result of another window counts in the window that holds its end.
  const Instant end = sample.window->end;
  if (end <= windows_.position().opened) return;
  begin_window();
  add(sample, windows_.day_parts().part_before(end), {end - sample.window->start, 1});
}

void TimeReduction::add_step(const Sample& sample) {
  for (std::int64_t part = 0; part < std::ssize(accumulators_); ++part) {
    if (const Overlap overlap = windows_.overlap(part); overlap.length > 0) add(sample, part, overlap);
  }
}

void TimeReduction::add(const Sample& sample, std::int64_t part, Overlap overlap) {
  if (sample.failure != nullptr) return keep_first(failure_, *sample.failure);
  accumulate(*accumulators_[part], sample, overlap);
}

/// Starts a new window if the last one has ended.
void TimeReduction::begin_window() {
  if (!std::exchange(has_sent_result_, false)) return;
  for (const auto& accumulator : accumulators_) accumulator->reset();
  failure_.reset();
}

/// Adds the kept step's share to the open window.
void TimeReduction::add_copy() {
  begin_window();
  if (copy_.sample()) add_step(*copy_.sample());
}

void TimeReduction::end_window(const Window& window) {
  if (window.part == 0) add_copy();
  has_sent_result_ = true;
  if (failure_) return send({.failure = &*failure_, .window = &window});
  const std::span<const double> result = accumulators_[window.part]->finish();
  send({std::as_bytes(result).data(), Type::f64, &all_cells_, &MissingCells::computed(), nullptr, &window});
}

void TimeReduction::end_step() {
  add_copy();
  copy_.clear();
}

void TimeReduction::save(StateArchive& archive) {
  for (std::size_t part = 0; part < accumulators_.size(); ++part) {
    PartArchive own(archive, part);
    accumulators_[part]->save(own);
  }
  raise_if(failure_);
}

void TimeReduction::restore(StateArchive& archive) {
  for (std::size_t part = 0; part < accumulators_.size(); ++part) {
    PartArchive own(archive, part);
    accumulators_[part]->restore(own);
  }
}

}  // namespace sluice::internal::client
