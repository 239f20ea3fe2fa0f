#include "client/bindings/xios/files/file_definition.hpp"

#include <algorithm>
#include <cmath>

#include "protocol/base/limits.hpp"
#include "protocol/model/conversion.hpp"

namespace sluice::internal::xios {

void FileEnvironment::warn(const std::string& text) const {
  if (context.setup().rank == 0)
    context.log_message(Severity::warning, text.substr(0, limits::log_message_bytes));
}

AttributeList& AttributeList::text(const std::string& name, const std::optional<std::string>& value) {
  if (value) set_attribute(attributes_, Attribute::of_text(name, *value));
  return *this;
}

AttributeList& AttributeList::number(const std::string& name, Type type, std::optional<double> value) {
  if (!value) return *this;
  auto bytes = converted(Type::f64, reinterpret_cast<const std::byte*>(&*value), type);
  if (!bytes) throw Error(Code::range, "a ", name_of(type), " cannot hold the ", name, ' ', *value);
  set_attribute(attributes_, {name, type, std::move(*bytes)});
  return *this;
}

AttributeList& AttributeList::variable(const Element& element) {
  const std::map<std::string, Type> types{{"int", Type::i32},   {"int32", Type::i32}, {"int16", Type::i16},
                                          {"int64", Type::i64}, {"float", Type::f32}, {"double", Type::f64}};
  const auto type = element.required<std::string>("type");
  const std::string name = element.output_name();
  element.is_in_output = true;
  if (type == "string") return text(name, element.content);
  placing_errors(element.place(), [&] {
    type == "bool"
        ? void(number(name, Type::i8, parse_logical(element.content) ? 1 : 0))
        : set_attribute(attributes_, {name, types.at(type), parse_value(element.content, types.at(type))});
  });
  return *this;
}

FileDefinition::FileDefinition(client::Context& context, const Element& file, const std::string& name)
    : context_(context),
      file_(file),
      is_classic_(file.text("format") == "netcdf4_classic"),
      collection_(context.define_collection(
          name, FileOverrides{.format = is_classic_ ? Format::cdf1 : Format::netcdf4,
                              .existing = file.flag("append") ? Existing::append : Existing::overwrite})) {}

void FileDefinition::set_attributes(Id target, const AttributeList& list) {
  for (const Attribute& each : list.attributes()) context_.set_attribute(target, each);
}

Id FileDefinition::define(const VariableDefinition& variable, const Element* field) {
  if (!names_.insert(variable.name).second)
    throw Error(Code::invalid, "the file would have two variables called ", quote(variable.name),
                "; give one another 'name'");
  std::string dimensions;
  for (const Dimension& each : variable.dimensions) {
    define_dimension(each);
    dimensions += each.name + ' ';
  }
  const Id id =
      context_.define_variable(collection_, variable.name, variable.type, dimensions, variable.layout);
  set_attributes(id, variable.attributes);
  const Element& owner = field != nullptr && field->has("compression_level") ? *field : file_;
  const auto level = static_cast<std::int32_t>(integer_within(owner, "compression_level", 0, 0, 9));
  if (level > 0 && is_classic_) throw owner.error("'compression_level' needs the format 'netcdf4'");
  if (level > 0 && !variable.dimensions.empty()) context_.set_encoding(id, {Compression::deflate, level});
  return id;
}

void FileDefinition::define_coordinate(VariableDefinition variable, std::span<const double> values,
                                       bool has_holes) {
  if (has_holes) {
    const double fill = as_double(variable.type, default_fill(variable.type).data());
    variable.attributes.number(std::string(fill_attribute), variable.type, fill);
    std::vector<double>& filled = kept_.emplace_back(values.begin(), values.end());
    std::ranges::replace_if(filled, [](double each) { return std::isnan(each); }, fill);
    values = filled;
  }
  coordinates_.emplace_back(define(variable), values);
}

void FileDefinition::define_labels(const VariableDefinition& variable,
                                   const std::vector<std::string>& labels) {
  const auto length = static_cast<std::size_t>(variable.dimensions.back().length);
  std::string characters;
  for (const std::string& label : labels) {
    if (label.size() >= length)
      throw Error(Code::limit, "the label ", quote(label), " is over the limit of ", length - 1, " bytes");
    characters += label + '\0' + std::string(length - label.size() - 1, ' ');
  }
  labels_.emplace_back(define(variable), std::move(characters));
}

void FileDefinition::put_coordinates() const {
  for (const auto& [id, values] : coordinates_)
    context_.put(id, static_cast<int>(Type::f64), values.data(), std::ssize(values));
  for (const auto& [id, text] : labels_)
    context_.put(id, static_cast<int>(Type::text), text.data(), std::ssize(text));
}

Type type_in_file(const Element& element) {
  const std::int64_t bytes = element.integer("prec").value_or(4);
  if (bytes == 2 && element.is("field")) return Type::i16;
  if (bytes != 4 && bytes != 8)
    throw element.error("'prec' is ", bytes, ", and must be ", element.is("field") ? "2, " : "", "4 or 8");
  return bytes == 4 ? Type::f32 : Type::f64;
}

}  // namespace sluice::internal::xios
