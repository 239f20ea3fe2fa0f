#include "client/streams/graph/missing_cells.hpp"

#include <cmath>

#include "protocol/model/conversion.hpp"

namespace sluice::internal::client {

MissingCells::MissingCells(Type type, const std::vector<Attribute>& attributes)
    : type_(type), rule_(type, attributes) {
  for (const Bytes& marker : rule_.markers()) markers_.push_back(as_double(type, marker.data()));
}

const MissingCells& MissingCells::computed() {
  static const auto& cells = *new MissingCells(
      Type::f64, {Attribute::of_numbers(std::string(fill_attribute), Type::f64, std::vector{std::nan("")})});
  return cells;
}

bool MissingCells::has_valid_range() const {
  return std::isfinite(rule_.lowest()) || std::isfinite(rule_.highest());
}

std::optional<MissingInterval> MissingCells::interval_for(Type type) const {
  if (markers_.size() > 1 || has_valid_range()) return std::nullopt;
  if (markers_.empty()) return MissingInterval{};
  const double marker = markers_.front();
  const auto single = static_cast<float>(marker);
  if (type == Type::f32 && type_ == Type::f64) return MissingInterval{single, single};
  if (type != Type::f64 || type_ != Type::f32 || std::isinf(marker) || marker == 0)
    return MissingInterval{marker, marker};
  const double half_step = (std::abs(marker) - std::abs(std::nextafter(single, 0.0F))) / 2;
  return MissingInterval{marker - half_step, marker + half_step};
}

void MissingCells::replace_with_nan(std::span<double> values, Type original) const {
  const bool compares_as_float = type_ == Type::f32 || (type_ == Type::f64 && original == Type::f32);
  const auto rounded = [compares_as_float](double value) {
    return compares_as_float ? static_cast<float>(value) : value;
  };
  const double nan = std::nan("");
  for (const double marker : markers_) {
    const double wanted = rounded(marker);
    for (double& value : values) value = rounded(value) == wanted ? nan : value;
  }
  if (!has_valid_range()) return;
  const double lowest = rounded(rule_.lowest());
  const double highest = rounded(rule_.highest());
  for (double& value : values) value = rounded(value) < lowest || rounded(value) > highest ? nan : value;
}

}  // namespace sluice::internal::client
