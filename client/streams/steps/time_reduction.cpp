#include "client/streams/steps/time_reduction.hpp"

#include <array>
#include <utility>

#include "client/streams/graph/cf_attributes.hpp"

namespace sluice::client {
namespace {

/// Whether its result may be a value that the field never had.
bool mixes_values(Operation operation) { return operation == Operation::mean || operation == Operation::sum; }

ArrayDescription result_of(ArrayDescription array, Operation operation) {
  array.type = result_type(operation, array.type);
  return array;
}

}  // namespace

Type result_type(Operation operation, Type type) {
  return mixes_values(operation) && !is_float(type) ? Type::f64 : type;
}

TimeReduction::TimeReduction(const Node& input, const Windows& windows, Operation operation, std::string time)
    : Node(result_of(input.array(), operation)),
      input_(input),
      windows_(windows),
      operation_(operation),
      time_(std::move(time)),
      accumulator_(operation, array().count),
      all_cells_(array().count),
      copy_(array().count) {}

std::vector<Attribute> TimeReduction::attributes() const {
  constexpr std::array methods{"point", "mean", "minimum", "maximum", "sum"};
  std::vector<Attribute> result = input_.attributes();
  remove_attributes(result, {"actual_range"});
  if (mixes_values(operation_)) remove_flags(result);
  if (operation_ == Operation::sum) remove_valid_range(result);
  if (array().type != input_.array().type) change_type(result, input_.array().type, array().type);
  append_words(result, "cell_methods", cat(time_, ": ", methods.at(static_cast<std::size_t>(operation_))));
  return result;
}

bool TimeReduction::wants(std::size_t input) const { return windows_.covers_step() && Node::wants(input); }

void TimeReduction::take(std::size_t /*input*/, const Sample& sample) {
  windows_.holds_step() ? add(sample) : copy_.keep(sample);
}

void TimeReduction::add(const Sample& sample) {
  if (sample.failure != nullptr) return keep_first(failure_, *sample.failure);
  accumulator_.add(sample, windows_.share());
}

/// Starts a new window if the last one has ended, and adds the kept step's share to the open one.
void TimeReduction::add_copy() {
  if (std::exchange(has_sent_result_, false)) {
    accumulator_.reset();
    failure_.reset();
  }
  if (copy_.sample() && windows_.share().length > 0) add(*copy_.sample());
}

void TimeReduction::end_window(const Window& /*window*/) {
  add_copy();
  has_sent_result_ = true;
  if (failure_) return send({.failure = &*failure_});
  const std::span<const double> result = accumulator_.finish();
  send({std::as_bytes(result).data(), Type::f64, &all_cells_, &MissingCells::computed()});
}

void TimeReduction::end_step() {
  add_copy();
  copy_.clear();
}

void TimeReduction::save(StateArchive& archive) {
  accumulator_.save(archive);
  raise_if(failure_);
}

}  // namespace sluice::client
