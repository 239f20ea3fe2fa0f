#include "client/context/collection.hpp"

#include <algorithm>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/missing_rule.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal::client {
namespace {

/// Converts a _FillValue to the variable's own type, as netCDF requires.
Attribute as_fill_of(const Variable& variable, const Attribute& given) {
  if (std::ssize(given.values) != size_of(given.type)) {
    throw Error(Code::invalid, "the _FillValue of variable ", quote(variable.name), " must be one value");
  }
  const Bytes fallback = default_fill(variable.type);
  Attribute fill{given.name, variable.type, fallback};
  if (const auto failure = attempt([&] {
        Conversion(given.type, variable.type, fallback.data())(given.values.data(), 1, 1, fill.values.data());
      })) {
    throw Error(failure->code, "the _FillValue of variable ", quote(variable.name), ": ", failure->message);
  }
  return fill;
}

Bytes missing_value_of(const Variable& variable) {
  const MissingRule rule(variable.type, variable.attributes);
  const bool has_fill_value = find_attribute(variable.attributes, fill_attribute) != nullptr;
  return has_fill_value || rule.markers().empty() ? variable.fill() : rule.markers().front();
}

}  // namespace

Bytes Collection::Item::remembered_or_fill() const {
  if (!remembered.empty()) return remembered;
  Bytes values(target.packer->count() * target.geometry.element_bytes);
  repeat(variable.fill(), target.packer->count(), values.data());
  return values;
}

std::int64_t Collection::Item::staged_bytes() const {
  const Geometry& geometry = target.geometry;
  const std::int64_t count = target.cells->map.piece(geometry, {0, geometry.elements()}).count;
  return round_up(count * geometry.element_bytes, Arena::alignment);
}

Collection::Collection(Id id, std::string name, FileOptions options)
    : id_(id), name_(std::move(name)), options_(std::move(options)) {}

std::optional<std::string> Collection::unlimited_name() const {
  for (const auto& [name, known] : dimensions_) {
    if (known.length == unlimited) return name;
  }
  return std::nullopt;
}

Collection::KnownDimension& Collection::mention(const Dimension& dimension) {
  KnownDimension& known =
      dimensions_.try_emplace(dimension.name, KnownDimension{.order = mentions_++}).first->second;
  known.length = dimension.length;
  has_changed_ = true;
  return known;
}

void Collection::define_dimension(const Dimension& dimension) {
  check_dimension(dimension, options_.format);
  const std::string target = "dimension " + quote(dimension.name);
  if (dimension.name.find(' ') != std::string::npos) {
    throw Error(Code::invalid, target, " has a space in its name, so no list of dimensions could name it");
  }
  if (dimension.name == member_dimension && dimension.length == unlimited && !group().empty())
    throw Error(Code::invalid, target, " cannot be unlimited: its length is the size of the group");
  const auto known = dimensions_.find(dimension.name);
  if (known != dimensions_.end() && known->second.length != dimension.length && known->second.users > 0) {
    throw Error(Code::invalid, target, " has length ", known->second.length,
                " and is in use, so it cannot get length ", dimension.length);
  }
  if (known == dimensions_.end() && std::ssize(dimensions_) >= limits::collection_dimensions) {
    throw Error(Code::limit, "too many dimensions: the limit is ", limits::collection_dimensions);
  }
  if (const auto other = unlimited_name();
      dimension.length == unlimited && other && other != dimension.name) {
    throw Error(Code::invalid, target, " cannot be unlimited, because ", quote(*other), " is");
  }
  mention(dimension).is_explicit = true;
}

Dimension Collection::resolve(const std::string& name, const std::vector<Dimension>& of_layout) const {
  const auto known = dimensions_.find(name);
  const auto own = std::ranges::find(of_layout, name, &Dimension::name);
  if (own != of_layout.end()) {
    if (known == dimensions_.end() || known->second.length == own->length) return *own;
    throw Error(Code::invalid, "dimension ", quote(name), " has length ", own->length, " in the layout, but ",
                known->second.length == unlimited ? "is unlimited" : cat(known->second.length),
                " in the collection");
  }
  if (known != dimensions_.end()) return {name, known->second.length};
  if (name == "time" && !unlimited_name()) return {name, unlimited};
  std::vector<std::string> names;
  for (const auto& entry : dimensions_) names.push_back(entry.first);
  for (const auto& dimension : of_layout) {
    if (!dimensions_.contains(dimension.name)) names.push_back(dimension.name);
  }
  throw Error(Code::invalid, "dimension ", quote(name), " is not defined", suggest(name, names));
}

Collection::Item& Collection::define_variable(const std::string& name, Type type, std::string_view dimensions,
                                              Layout& layout) {
  check_name("variable", name);
  if (item_names_.contains(name)) throw Error(Code::invalid, "variable ", quote(name), " is already defined");
  if (std::ssize(items_) >= limits::collection_variables) {
    throw Error(Code::limit, "too many variables: the limit is ", limits::collection_variables);
  }
  const auto about_variable = [&](const auto& step) {
    if (const auto failure = attempt(step))
      throw Error(failure->code, "variable ", quote(name), ": ", failure->message);
  };
  const Cells& cells = *layout.cells();
  const std::vector<Dimension> of_layout = layout.dimensions();
  Variable variable{.name = name, .type = type, .layout = cells.id};
  about_variable([&] {
    raise_if(cells.overlap);
    for (const auto& word : split_words(dimensions)) {
      if (word != member_dimension || group().empty()) {
        variable.dimensions.push_back(resolve(word, of_layout));
      } else if (variable.member_axis || std::ranges::count(of_layout, word, &Dimension::name) > 0) {
        throw Error(Code::invalid, "in a group, the dimension 'member' may stand once, and not in a layout");
      } else {
        variable.member_axis = static_cast<std::int32_t>(variable.dimensions.size());
      }
    }
    const auto found = std::ranges::search(variable.dimensions, of_layout);
    if (found.size() != of_layout.size()) {
      throw Error(Code::invalid, "its dimensions ", quote_dimensions(dimensions), " must hold the layout's ",
                  describe(of_layout), " together and in order", order_reminder());
    }
    variable.layout_first = static_cast<std::int32_t>(found.begin() - variable.dimensions.begin());
    variable.layout_end = static_cast<std::int32_t>(found.end() - variable.dimensions.begin());
  });
  check_variable(variable, options_.format);
  check_start_offset(variable, record_bytes_, options_.format);
  Target target{.collection = id_, .geometry = variable.geometry(), .cells = layout.cells()};
  if (options_.format == Format::netcdf4) target.chunking.emplace(variable);
  // The spread is not used with chunks, which are not shared evenly among the backs, or in a group, whose
  // crew may be smaller than this service's.
  if (!target.chunking && group().empty()) target.spread = cells.spread;
  about_variable([&] { target.packer = layout.packer_for(variable); });

  for (const Dimension& dimension : variable.dimensions) ++mention(dimension).users;
  record_bytes_ += target.geometry.size_bytes();
  item_names_.insert(name);
  has_changed_ = true;
  return items_.emplace_back(Item{std::move(variable), layout, std::move(target), default_fill(type)});
}

void Collection::remove_variable(const Item& item) {
  for (const Dimension& dimension : item.variable.dimensions) {
    KnownDimension& known = dimensions_.at(dimension.name);
    if (--known.users == 0 && !known.is_explicit) dimensions_.erase(dimension.name);
  }
  record_bytes_ -= item.target.geometry.size_bytes();
  item_names_.erase(item.variable.name);
  items_.remove_if([&](const Item& each) { return &each == &item; });
  has_changed_ = true;
}

void Collection::set_encoding(Item& item, const Encoding& encoding) {
  item.variable.encoding = encoding.over(item.variable.encoding);
  has_changed_ = true;
}

void Collection::set_attribute(Item* item, Attribute attribute) {
  if (item != nullptr && attribute.name == fill_attribute) attribute = as_fill_of(item->variable, attribute);
  check_attribute(attribute, options_.format);
  auto& attributes = item != nullptr ? item->variable.attributes : attributes_;
  const auto old = std::ranges::find(attributes, attribute.name, &Attribute::name);
  if (old != attributes.end()) {
    *old = std::move(attribute);
  } else if (std::ssize(attributes) < limits::attributes) {
    attributes.push_back(std::move(attribute));
  } else {
    throw Error(Code::limit, "too many attributes: the limit is ", limits::attributes);
  }
  if (item != nullptr) item->fill = missing_value_of(item->variable);
  ++revision_;
  has_changed_ = true;
}

void Collection::remove_attribute(Item* item, std::string_view name) {
  std::erase_if(item != nullptr ? item->variable.attributes : attributes_,
                [&](const Attribute& attribute) { return attribute.name == name; });
  if (item != nullptr) item->fill = missing_value_of(item->variable);
  ++revision_;
  has_changed_ = true;
}

std::optional<Schema> Collection::changed_schema() const {
  return has_changed_ ? std::optional(schema()) : std::nullopt;
}

Schema Collection::schema() const {
  Schema schema{.name = name_, .options = options_, .attributes = attributes_};
  for (const auto& [name, known] : dimensions_) schema.dimensions.push_back({name, known.length});
  std::ranges::sort(schema.dimensions, {},
                    [&](const Dimension& each) { return dimensions_.at(each.name).order; });
  for (const Item& item : items_) {
    Encoding& encoding = schema.variables.emplace_back(item.variable).encoding;
    encoding = encoding.over(options_.encoding);
    for (const auto& [name, chosen] : options_.variables) {
      if (name == item.variable.name) encoding = chosen.over(encoding);
    }
  }
  check_schema(schema);
  if (encoded_size(schema) > limits::schema_bytes) {
    throw Error(Code::limit, "its names and attributes exceed the limit of ",
                format_size(limits::schema_bytes));
  }
  return schema;
}

void Collection::mark_schema_sent() {
  std::int32_t position = 0;
  for (Item& item : items_) item.target.variable = position++;
  has_changed_ = false;
}

}  // namespace sluice::internal::client
