#include "client/streams/output/output_variable.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "client/streams/graph/cf_attributes.hpp"
#include "client/streams/plan/cf_references.hpp"

namespace sluice::internal::client {
namespace {

/// A double holds every integer up to this.
constexpr double largest_exact_integer = 0x1p53;

bool is_marker(const MissingRule& rule, const Bytes& value) {
  return std::ranges::count(rule.markers(), value) > 0;
}

}  // namespace

void update_attributes(Context& context, Id target, std::vector<Attribute>& current,
                       std::vector<Attribute> wanted) {
  if (wanted == current) return;
  for (const Attribute& old : current) {
    if (find_attribute(wanted, old.name) == nullptr) context.remove_attribute(target, old.name);
  }
  for (const Attribute& attribute : wanted) context.set_attribute(target, attribute);
  current = std::move(wanted);
}

std::vector<Attribute> OutputVariable::attributes() const {
  const Type type = plan_.type();
  const auto& packing = plan_.rule.packing;
  std::vector<Attribute> result = node_->attributes();
  const bool had_fill = find_attribute(result, fill_attribute) != nullptr;
  if (packing) remove_flags(result);
  if (packing || type != node_->array().type) change_type(result, node_->array().type, type);
  if ((plan_.needs_fill || had_fill) && find_attribute(result, fill_attribute) == nullptr)
    set_attribute(result, {std::string(fill_attribute), type, default_fill(meant_type(type, result))});
  if (packing) {
    set_attribute(result, Attribute::of_numbers("scale_factor", Type::f64, std::vector{packing->scale}));
    set_attribute(result, Attribute::of_numbers("add_offset", Type::f64, std::vector{packing->offset}));
  }
  for (const Attribute& extra : plan_.rule.attributes) set_attribute(result, in_type_of_values(extra, type));
  rename_references(result, plan_.new_names);
  return result;
}

void OutputVariable::define(Context& context, Id collection, const std::string& time, Id layout) {
  std::string dimensions = plan_.field->is_fixed() ? "" : time;
  if (plan_.is_per_member) dimensions += cat(' ', member_dimension);
  for (const Dimension& dimension : node_->array().shape) {
    context.define_dimension(collection, dimension);
    dimensions += ' ' + dimension.name;
  }
  id_ = context.define_variable(collection, plan_.name(), plan_.type(), dimensions, layout);
  context.remember(id_);
  context.set_encoding(id_, plan_.rule.encoding.over(plan_.field->variable().encoding));
}

void OutputVariable::set_attributes(Context& context, std::vector<Attribute> attributes) {
  update_attributes(context, id_, attributes_, std::move(attributes));
  const Attribute* fill = find_attribute(attributes_, fill_attribute);
  fill_ = fill != nullptr ? fill->values : default_fill(plan_.type());
  missing_.emplace(plan_.type(), attributes_);
}

void OutputVariable::put(Context& context, const Sample& sample, std::vector<double>& scratch) const {
  if (sample.failure != nullptr) return context.fail_open_frame(id_, *sample.failure);
  const Type type = plan_.type();
  // If the file's fill is not one of the field's markers, a real value could be equal to it.
  const bool is_fill_free = is_marker(sample.missing->rule(), fill_) || is_float(type) || !plan_.needs_fill ||
                            meant_type(type, attributes_) != type;
  const bool is_unchanged =
      !plan_.is_computed() && !plan_.rule.packing && type == node_->array().type && is_fill_free;
  const auto failure = attempt(
      [&] { is_unchanged ? put_unchanged(context, sample) : put_converted(context, sample, scratch); });
  if (!failure) return;
  context.throw_if_failed();
  context.fail_open_frame(id_, {failure->code, cat("variable ", quote(plan_.name()), " on rank ",
                                                   context.setup().rank, ": ", failure->message)});
}

void OutputVariable::put_unchanged(Context& context, const Sample& sample) const {
  const Type type = plan_.type();
  const std::int64_t count = node_->array().count;
  const MissingRule& rule = sample.missing->rule();
  if (std::ranges::all_of(rule.markers(), [&](const Bytes& each) { return is_marker(*missing_, each); }))
    return context.put(id_, static_cast<int>(sample.type), sample.data, count);

  // The field has a marker that readers of the file would not know, so its missing cells become fill.
  const std::int64_t size = size_of(type);
  Bytes values(count * size);
  std::vector<std::uint8_t> is_missing(count);
  Conversion(sample.type, type, fill_.data())(sample.data, 1, count, values.data());
  rule.mark(values.data(), count, is_missing.data());
  for (std::int64_t i = 0; i < count; ++i) {
    if (is_missing[i] != 0) std::ranges::copy(fill_, &values[i * size]);
  }
  context.put(id_, static_cast<int>(type), values.data(), count);
}

void OutputVariable::put_converted(Context& context, const Sample& sample,
                                   std::vector<double>& values) const {
  const Type type = plan_.type();
  const double nan = std::nan("");
  values.resize(node_->array().count);
  Conversion(sample.type, Type::f64, reinterpret_cast<const std::byte*>(&nan))(
      sample.data, 1, std::ssize(values), reinterpret_cast<std::byte*>(values.data()));
  sample.missing->replace_with_nan(values, sample.type);
  if (const auto& packing = plan_.rule.packing) {
    for (double& value : values) value = (value - packing->offset) / packing->scale;
  }
  keep_clear_of_markers(values);
  if (is_float(type)) {
    const double fill = as_double(type, fill_.data());
    for (double& value : values) value = std::isnan(value) ? fill : value;
  } else if (size_of(type) == sizeof(double) && std::ranges::any_of(values, [](double each) {
               return std::abs(each) >= largest_exact_integer;
             })) {
    throw Error(Code::range,
                "a value is 2^53 or more, and streams compute in double, which would round it; "
                "give it 'type: double', or write it as an instant of its own type");
  }
  context.put(id_, static_cast<int>(Type::f64), values.data(), std::ssize(values));
}

/// A value that is not missing must not read as missing.
void OutputVariable::keep_clear_of_markers(std::span<double> values) const {
  const Type type = plan_.type();
  if (plan_.has_result(TimeOperation::Result::between_them) && is_float(type) && !plan_.rule.packing) {
    // Rounding alone can take a mean beyond the range of its values.
    const double lowest = missing_->lowest();
    const double highest = missing_->highest();
    if (std::isfinite(lowest) || std::isfinite(highest)) {
      for (double& value : values) value = std::clamp(value, lowest, highest);
    }
  }
  for (const Bytes& bytes : missing_->markers()) {
    const double marker = as_double(type, bytes.data());
    if (type == Type::f32) {
      const auto single = static_cast<float>(marker);
      const double neighbour = std::nextafter(single, single == 0 ? 1.0F : 0.0F);
      for (double& value : values) value = static_cast<float>(value) == single ? neighbour : value;
    } else if (type == Type::f64) {
      const double neighbour = std::nextafter(marker, marker == 0 ? 1.0 : 0.0);
      for (double& value : values) value = value == marker ? neighbour : value;
    } else if (std::ranges::any_of(values, [&](double value) { return std::nearbyint(value) == marker; })) {
      throw Error(Code::range, "a value would be stored as ", marker, ", which is its ",
                  bytes == fill_ ? "_FillValue" : "missing_value",
                  "; change its type, packing or _FillValue");
    }
  }
}

}  // namespace sluice::internal::client
