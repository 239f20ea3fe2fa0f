#include "client/streams/stream_variable.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sluice::client {

void update_attributes(Context& context, Id target, std::vector<Attribute>& current,
                       std::vector<Attribute> wanted) {
  if (wanted == current) return;
  for (const Attribute& old : current) {
    if (find_attribute(wanted, old.name) == nullptr) context.remove_attribute(target, old.name);
  }
  for (const Attribute& attribute : wanted) context.set_attribute(target, attribute);
  current = std::move(wanted);
}

void StreamVariable::prepare(const Selected& selected) {
  selected_ = &selected;
  if (plan_.is_reduced())
    accumulator_.emplace(plan_.operation.value(), plan_.field->variable().type, plan_.marker,
                         selected.sampler.count());
}

void StreamVariable::define(Context& context, Id collection, const std::string& time) {
  std::string dimensions = plan_.field->is_fixed() ? "" : time;
  if (plan_.is_per_member) dimensions += cat(' ', member_dimension);
  for (const Dimension& dimension : selected_->shape) {
    context.define_dimension(collection, dimension);
    dimensions += ' ' + dimension.name;
  }
  id_ = context.define_variable(collection, plan_.rule.variable(), plan_.type(), dimensions,
                                selected_->layout_id);
  context.remember(id_);
  context.set_encoding(id_, plan_.rule.encoding.over(plan_.field->variable().encoding));
}

void StreamVariable::set_attributes(Context& context, std::vector<Attribute> attributes) {
  update_attributes(context, id_, attributes_, std::move(attributes));
  const Attribute* fill = find_attribute(attributes_, fill_attribute);
  fill_ = fill != nullptr ? fill->values : default_fill(plan_.type());
}

void StreamVariable::accumulate(const std::byte* data, Type type, Share share) {
  accumulator_.value().add({data, type, &selected_->sampler}, share);
}

void StreamVariable::keep(const std::byte* data, Type type) {
  selected_->sampler.copy(data, type, kept_);
  kept_type_ = type;
}

void StreamVariable::accumulate_kept(Share share) {
  const Sampler whole(selected_->sampler.count());
  if (accumulator_ && kept_type_) accumulator_->add({kept_.data(), *kept_type_, &whole}, share);
}

void StreamVariable::put(Context& context) {
  const Field& field = *plan_.field;
  // A put that fails has failed the frame, whose ticket tells every rank.
  attempt([&] {
    if (failure_) {
      context.spoil(id_, *failure_);
    } else if (accumulator_) {
      put_doubles(context, accumulator_->finish());
    } else if (field.is_fixed()) {
      Bytes values;
      selected_->sampler.copy(field.values.data(), field.variable().type, values);
      put_values(context, values.data(), field.variable().type);
    } else if (kept_type_) {
      put_values(context, kept_.data(), *kept_type_);
    } else if (field.failure) {
      context.spoil(id_, *field.failure);
    }
  });
  failure_.reset();
  if (accumulator_) accumulator_->reset();
}

void StreamVariable::put_values(Context& context, const std::byte* values, Type type) {
  const Variable& source = plan_.field->variable();
  const std::int64_t count = selected_->sampler.count();
  if (!plan_.is_recast() && fill_ == plan_.marker)
    return context.put(id_, static_cast<int>(type), values, count);
  // The least of one value is that value, or nothing if it is missing.
  const Sampler whole(count);
  Accumulator present(Operation::min, source.type, plan_.marker, count);
  present.add({values, type, &whole}, {});
  put_doubles(context, present.finish());
}

void StreamVariable::put_doubles(Context& context, std::span<double> values) {
  if (const auto& packing = plan_.rule.packing) {
    for (double& value : values) value = (value - packing->offset) / packing->scale;
  }
  const double fill = as_double(plan_.type(), fill_.data());
  if (is_float(plan_.type())) {
    std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, fill);
  } else if (std::ranges::any_of(values, [&](double value) { return std::nearbyint(value) == fill; })) {
    // NaN alone may become an integer's fill.
    return context.spoil(
        id_, {Code::range, cat("variable ", quote(plan_.rule.variable()), " on rank ",
                               context.agreement().rank, ": a value would be stored as ", fill,
                               ", which is its _FillValue; change its type, packing or _FillValue")});
  }
  context.put(id_, static_cast<int>(Type::f64), values.data(), std::ssize(values));
}

}  // namespace sluice::client
