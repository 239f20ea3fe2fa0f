#include "client/streams/input/input.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "client/streams/input/unit_spelling.hpp"
#include "client/streams/plan/variable_plan.hpp"
#include "protocol/model/conversion.hpp"
#include "protocol/reduction/vector_loop.hpp"

namespace sluice::internal::client {
namespace {

template <class From, class To>
struct InterpolateLoop {
  [[gnu::always_inline]] static void run(const std::byte* before, const std::byte* after, double weight,
                                         To missing, std::int64_t count, std::byte* __restrict to) {
    for (std::int64_t i = 0; i < count; ++i) {
      const auto first = static_cast<double>(load<From>(before + i * sizeof(From)));
      const auto value = static_cast<To>(first + weight * (load<From>(after + i * sizeof(From)) - first));
      const To stored = std::isnan(value) ? missing : value;
      std::memcpy(to + i * sizeof(To), &stored, sizeof(To));
    }
  }
};

/// What a missing cell of the field gets in an array of that type.
Bytes missing_value_in(Type type, const Field& field) {
  const Variable& variable = field.variable();
  const bool has_marker = find_attribute(variable.attributes, fill_attribute) != nullptr ||
                          find_attribute(variable.attributes, "missing_value") != nullptr;
  if (has_marker && type == variable.type) return field.item->fill;
  const double marker = has_marker ? as_double(variable.type, field.item->fill.data()) : std::nan("");
  return converted(Type::f64, reinterpret_cast<const std::byte*>(&marker), type).value_or(default_fill(type));
}

void require_same_units(const InputRule& rule, const InputFiles& files, const Field& field) {
  const std::string theirs = rule.units.empty() ? text_of(files.variable().attributes, "units") : rule.units;
  const std::string ours = text_of(field.variable().attributes, "units");
  if (theirs.empty() || ours.empty() || are_same_units(theirs, ours)) return;
  throw Error(Code::mismatch, quote(rule.variable), " in ", quote(files.first_path()), " has the units ",
              quote(theirs), ", but the field has ", quote(ours),
              ", and Sluice does not convert them. If they mean the same, give the input the key units: ",
              quote(ours));
}

}  // namespace

Input::Input(const ModelAccess& model, const InputRule& rule, const Field& field, ModelClock clock,
             Instant time)
    : context_(model.context),
      field_(field),
      files_(model, rule, clock, time),
      mapper_(model, rule, files_, field) {
  require_same_units(rule, files_, field);
  if (const auto packing = packing_of(field.variable());
      packing && (packing->scale != 1 || packing->offset != 0))
    throw Error(Code::invalid,
                "the field has a scale_factor or an add_offset, but sluice_get gives unpacked values. Define "
                "the field without them");
  const ArrayDescription& array = mapper_.file_array();
  buffer_.resize(array.shape.empty() ? 1 : array.count);
  if (!array.shape.empty()) layout_ = context_.define_layout([&] { return array.layout; });
}

void Input::start_read(std::size_t record) {
  std::byte* const data = buffer_.empty() ? nullptr : std::as_writable_bytes(std::span(buffer_)).data();
  pending_ = {record, context_.prefetch(files_.record(record), {.decoding = {Type::f64}},
                                        {layout_, data, std::ssize(buffer_)})};
}

void Input::finish_read() {
  if (const auto read = std::exchange(pending_, std::nullopt)) context_.wait(read->ticket);
}

void Input::move_to(Instant time, Type array_type) {
  mapper_.check_same_grid();
  const InputTimes::Bracket bracket = files_.times() ? files_.times()->at(time) : InputTimes::Bracket{};
  // The ranks' arrays may differ in type, so a type must never decide whether a record is read.
  if (records_.empty())
    precision_ = array_type == Type::f32 && field_.variable().type == Type::f32 ? Type::f32 : Type::f64;
  std::erase_if(records_, [&](const auto& entry) {
    return entry.first != bracket.before && entry.first != bracket.after;
  });
  for (const std::size_t record : {bracket.before, bracket.after}) {
    if (records_.contains(record)) continue;
    if (pending_ && pending_->record != record)
      attempt([&] { finish_read(); });  // The model has skipped that record.
    files_.check_large_coordinates(record);
    if (!pending_) start_read(record);
    finish_read();
    records_.emplace(record, mapper_.map(buffer_, precision_));
  }
  bracket_ = bracket;
  const auto next = files_.times() ? files_.times()->after(bracket.after) : std::nullopt;
  if (next && !pending_ && !records_.contains(*next)) start_read(*next);
}

void Input::check_array(Type type, const void* data, Lengths lengths) const {
  if (type == Type::text) throw Error(Code::invalid, "an input has numbers, and not text");
  if (count_elements(lengths) != count())
    throw Error(Code::invalid, "count is ", count_elements(lengths), ", but this rank's array has ", count(),
                " elements, halos included");
  if (data == nullptr && count() > 0) throw Error(Code::invalid, "data is NULL");
  if (lengths.size() > 1) field_.item->target.packer->shape().check(lengths);
}

template <class T>
void Input::interpolate(Range range, T missing, std::byte* to) const {
  const std::byte* const before = &records_.at(bracket_.before)[range.first * size_of(precision_)];
  const std::byte* const after = &records_.at(bracket_.after)[range.first * size_of(precision_)];
  if (precision_ == Type::f32) {
    run_vectorised<InterpolateLoop<float, T>>(before, after, bracket_.weight, missing, range.count, to);
  } else {
    run_vectorised<InterpolateLoop<double, T>>(before, after, bracket_.weight, missing, range.count, to);
  }
}

void Input::fill(Type type, std::byte* data) const {
  const Bytes missing = missing_value_in(type, field_);
  const Conversion to_integer(Type::f64, type, missing.data());
  constexpr std::int64_t batch = 1024;
  std::array<double, batch> values;  // NOLINT(*-member-init): clearing it would cost time.
  std::byte* const scratch = std::as_writable_bytes(std::span(values)).data();
  for (const Range& range : mapper_.filled()) {
    std::byte* const to = data + range.first * size_of(type);
    if (is_float(type)) {
      type == Type::f32 ? interpolate(range, load<float>(missing.data()), to)
                        : interpolate(range, load<double>(missing.data()), to);
      continue;
    }
    for (std::int64_t done = 0; done < range.count; done += batch) {
      const Range part{range.first + done, std::min(batch, range.count - done)};
      interpolate(part, std::nan(""), scratch);
      to_integer(scratch, 1, part.count, to + done * size_of(type));
    }
  }
}

void Input::close() {
  attempt([&] { finish_read(); });  // Nobody needs that record any more.
  if (layout_ != no_layout) context_.free(layout_);
}

}  // namespace sluice::internal::client
