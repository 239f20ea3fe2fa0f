#include "client/tools/replay/recoding.hpp"

#include <algorithm>
#include <cmath>

namespace sluice::replay {
namespace {

using internal::Attribute;
using internal::fill_attribute;
using internal::MissingRule;
using internal::Type;

bool has_type(TypeSet types, Type type) { return types == TypeSet::all || type <= Type::f64; }

long double number_at(Type type, const std::byte* value) {
  return visit_type(type, [&]<class T>(T) { return static_cast<long double>(internal::load<T>(value)); });
}

/// Converts a number to `type`. Returns nothing unless the type holds it exactly.
std::optional<Bytes> exactly_as(Type type, long double number) {
  return visit_type(type, [&]<class T>(T) -> std::optional<Bytes> {
    if (!(number >= std::numeric_limits<T>::lowest() && number <= std::numeric_limits<T>::max()) ||
        static_cast<T>(number) != number)
      return std::nullopt;
    return Attribute::of_numbers("", type, std::vector{static_cast<T>(number)}).values;
  });
}

std::optional<Attribute> exactly_as(Type type, const Attribute& attribute) {
  Attribute result{attribute.name, type, {}};
  for (std::size_t at = 0; at < attribute.values.size(); at += size_of(attribute.type)) {
    const auto value = exactly_as(type, number_at(attribute.type, &attribute.values[at]));
    if (!value) return std::nullopt;
    result.values.insert(result.values.end(), value->begin(), value->end());
  }
  return result;
}

void erase_attributes(Attributes& attributes, std::initializer_list<std::string_view> names) {
  std::erase_if(attributes, [&](const Attribute& each) { return std::ranges::count(names, each.name) > 0; });
}

}  // namespace

Attribute within(TypeSet types, const Attribute& attribute) {
  if (has_type(types, attribute.type)) return attribute;
  for (const Type type : {Type::i32, Type::f64}) {
    if (const auto result = exactly_as(type, attribute)) return *result;
  }
  std::vector<std::string> words;
  for (std::size_t at = 0; at < attribute.values.size(); at += size_of(attribute.type)) {
    words.push_back(visit_type(attribute.type, [&]<class T>(T) {
      return internal::cat(+internal::load<T>(&attribute.values[at]));
    }));
  }
  return Attribute::of_text(attribute.name, internal::join(words, " "));
}

Recoding::Recoding(const SourceFile& file, const SourceVariable& variable, TypeSet types)
    : source_(variable),
      rule_(variable.type, variable.attributes),
      meant_(meant_type(variable.type, variable.attributes)),
      type_(variable.type),
      attributes_(variable.attributes) {
  const Attribute* fill = find_attribute(variable.attributes, fill_attribute);
  const bool has_usable_fill =
      fill == nullptr || (fill->type == type_ && std::ssize(fill->values) == size_of(type_));
  if (has_usable_fill && has_type(types, type_)) return;
  erase_attributes(attributes_, {fill_attribute});
  if (type_ == Type::text) return;  // Such a _FillValue marks no character.

  std::vector<Type> candidates;
  if (has_type(types, type_)) candidates.push_back(type_);
  if (size_of(type_) == 1) candidates.push_back(Type::i16);
  if (!is_float(type_)) candidates.insert(candidates.end(), {Type::i32, Type::f64});
  for (const Type type : candidates) {
    if (try_type(file, type)) return;
  }
  throw internal::Error(internal::Code::range, "variable ", internal::quote(variable.name),
                        " has values that no type of the output's format holds exactly; use format: cdf5");
}

std::optional<Bytes> Recoding::recast(const std::byte* value) const {
  if (type_ == source_.type) return Bytes(value, value + size_of(type_));
  return exactly_as(type_, number_at(meant_, value));
}

/// Returns a value that no valid cell has: the default fill, or else a value near it. Returns nothing if
/// there is none, or if a valid value does not fit the type.
std::optional<Bytes> Recoding::unused_value(const SourceFile& file) const {
  // The candidates differ from the default in their lowest two bytes at most, which come first in memory.
  Bytes candidate = default_fill(type_);
  const std::int64_t low_bytes = std::min<std::int64_t>(2, size_of(type_));
  const auto low_part = [&](const Bytes& value) {
    std::size_t low = 0;
    std::memcpy(&low, value.data(), low_bytes);
    return low;
  };
  std::vector<bool> is_used(low_bytes == 1 ? 0x100 : 0x10000);
  bool all_fit = true;
  file.scan(source_, [&](const Bytes& values) {
    for (std::size_t at = 0; all_fit && at < values.size(); at += size_of(source_.type)) {
      if (rule_.is_missing(&values[at])) continue;
      const auto value = recast(&values[at]);
      all_fit = value.has_value();
      if (value && std::equal(value->begin() + low_bytes, value->end(), candidate.begin() + low_bytes))
        is_used[low_part(*value)] = true;
    }
  });
  for (std::size_t step = 0; all_fit && step < is_used.size(); ++step) {
    const std::size_t low = (low_part(candidate) + step) % is_used.size();
    if (is_used[low]) continue;
    std::memcpy(candidate.data(), &low, low_bytes);
    return candidate;
  }
  return std::nullopt;
}

bool Recoding::try_type(const SourceFile& file, Type type) {
  type_ = type;
  const bool has_marker =
      find_attribute(source_.attributes, fill_attribute) != nullptr && !rule_.markers().empty();
  const auto marker = has_marker ? recast(rule_.markers()[0].data()) : std::nullopt;
  const auto unused = marker && type == source_.type ? marker : unused_value(file);
  if (!unused) return false;
  fill_ = marker.value_or(*unused);
  if (type != source_.type) recast_attributes();
  if (has_marker || *fill_ != default_fill(type))
    attributes_.push_back({std::string(fill_attribute), type, *fill_});
  return true;
}

/// Converts to the new type those attributes that CF requires to have the variable's type.
void Recoding::recast_attributes() {
  const bool has_range = find_attribute(attributes_, "valid_range") != nullptr;
  // With an empty _FillValue, the rule has the markers of missing_value alone.
  Attributes without_fill = attributes_;
  without_fill.push_back(Attribute::of_text(std::string(fill_attribute), ""));
  const MissingRule listed(source_.type, without_fill);
  erase_attributes(attributes_, {"missing_value", "valid_range", "valid_min", "valid_max", "_Unsigned"});
  for (Attribute& each : attributes_) {
    if (each.type == source_.type) each = exactly_as(type_, each).value_or(each);
  }

  Attribute markers{"missing_value", type_, {}};
  for (const Bytes& each : listed.markers()) {
    if (const auto value = recast(each.data()))
      markers.values.insert(markers.values.end(), value->begin(), value->end());
  }
  if (!markers.values.empty()) attributes_.push_back(markers);
  // A limit that the type cannot hold is beyond all its values.
  auto lowest = exactly_as(type_, rule_.lowest());
  const auto highest = exactly_as(type_, rule_.highest());
  if (has_range && lowest && highest) {
    lowest->insert(lowest->end(), highest->begin(), highest->end());
    return attributes_.push_back({"valid_range", type_, *lowest});
  }
  if (lowest) attributes_.push_back({"valid_min", type_, *lowest});
  if (highest) attributes_.push_back({"valid_max", type_, *highest});
}

Bytes Recoding::apply(Bytes values) const {
  if (!fill_) return values;
  const MissingRule new_rule(type_, attributes_);
  Bytes result;
  for (std::size_t at = 0; at < values.size(); at += size_of(source_.type)) {
    const auto value = recast(&values[at]);
    const Bytes& kept =
        value && (!rule_.is_missing(&values[at]) || new_rule.is_missing(value->data())) ? *value : *fill_;
    result.insert(result.end(), kept.begin(), kept.end());
  }
  return result;
}

}  // namespace sluice::replay
