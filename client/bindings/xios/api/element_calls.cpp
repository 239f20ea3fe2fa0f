// The calls that find, make, change and query elements.
#include <algorithm>
#include <iomanip>

#include "client/bindings/xios/api/binding.hpp"
#include "config/xios/enabled_files.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal::xios {
namespace {

/// An attribute's value in the model's memory. Flags are ints.
struct Argument {
  int length = 0;  ///< Of each text.
  std::span<const int> shape;

  [[nodiscard]] std::int64_t count() const {
    std::int64_t count = 1;
    for (const int each : shape) count *= each;
    return count;
  }
};

Value value_of(const AttributeRule& rule, const void* data, Argument argument) {
  const auto text = [&](std::int64_t index) {
    return text_of(static_cast<const char*>(data) + index * argument.length, argument.length);
  };
  const auto number = [&](std::int64_t index) -> double {
    return rule.type == ValueType::real ? static_cast<const double*>(data)[index]
                                        : static_cast<const int*>(data)[index];
  };
  if (rule.rank > 0) {
    Array array{{argument.shape.begin(), argument.shape.end()}};
    for (std::int64_t i = 0, count = argument.count(); i < count; ++i)
      rule.type == ValueType::text ? void(array.texts.emplace_back(text(i)))
                                   : array.numbers.push_back(number(i));
    return array;
  }
  switch (rule.type) {
    case ValueType::text:
    case ValueType::choice: return parse_attribute(rule, text(0));
    case ValueType::duration: return *static_cast<const TimeSpan*>(data);
    case ValueType::date: return DateText{{static_cast<const int*>(data), static_cast<const int*>(data) + 6}};
    default: return number(0);
  }
}

void give_value(const Element& element, const AttributeRule& rule, const Value& value, void* data,
                Argument argument) {
  const auto give_number = [&](std::size_t index, double number) {
    rule.type == ValueType::real ? void(static_cast<double*>(data)[index] = number)
                                 : void(static_cast<int*>(data)[index] = static_cast<int>(number));
  };
  if (const auto* array = std::get_if<Array>(&value)) {
    const std::int64_t count = std::ssize(array->numbers) + std::ssize(array->texts);
    if (count != argument.count())
      throw Error(Code::invalid, "it has ", count, " elements, but the array has ", argument.count());
    for (std::size_t i = 0; i < array->numbers.size(); ++i) give_number(i, array->numbers[i]);
    for (std::size_t i = 0; i < array->texts.size(); ++i)
      give_text(array->texts[i], static_cast<char*>(data) + i * argument.length, argument.length);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    give_text(*text, static_cast<char*>(data), argument.length);
  } else if (const auto* span = std::get_if<TimeSpan>(&value)) {
    *static_cast<TimeSpan*>(data) = *span;
  } else if (const auto* date = std::get_if<DateText>(&value)) {
    const ModelCalendar& calendar = Binding::get().context_of(element).calendar();
    *static_cast<DateTime*>(data) = calendar.date_of(calendar.instant_of(*date));
  } else {
    give_number(0, std::get<double>(value));
  }
}

const Value* visible_value(const Element& element, std::string_view name) {
  const Value* value = nullptr;
  Element::Inheritance reach = Binding::get().context_of(element).inheritance;
  // XIOS solves the references of these fields together with the groups.
  if (reach == Element::Inheritance::groups && element.is("field") && is_in_enabled_file(element))
    reach = Element::Inheritance::references;
  // An element that nothing uses may refer to one that does not exist.
  if (attempt([&] { value = element.find(name, reach); }))
    return element.find(name, Element::Inheritance::groups);
  return value;
}

void require_open(const Element& element) {
  const ModelContext& context = Binding::get().context_of(element);
  if (context.run || context.is_finalized || context.definitions.get() != &element.definitions())
    throw Error(Code::out_of_order, element.place(),
                ": it cannot be changed after xios_close_context_definition");
}

/// Null if the current context has no such variable.
Element* variable_named(const char* id, int length) {
  return Binding::get().current().definitions->find(kind_named("variable"), text_of(id, length));
}

}  // namespace

extern "C" {

/// `kind` ends in a NUL, as the names of attributes do. Without `is_required`, an unknown id gives null.
SLUICE_API Element* sluice_xios_find(const char* kind, bool is_group, const char* id, int length,
                                     bool is_required) {
  return guarded(is_required ? "looking up an id" : "xios_is_valid", [&]() -> Element* {
    Binding& binding = Binding::get();
    const std::string_view name = text_of(id, length);
    if (kind == std::string_view("context"))
      return is_required || binding.contexts.contains(name) ? &binding.context(name).definitions->context()
                                                            : nullptr;
    Definitions& definitions = *binding.current().definitions;
    if (kind == std::string_view("calendar")) return &definitions.calendar();
    return is_required ? &definitions.at(kind, name, is_group)
                       : definitions.find(kind_named(kind), name, is_group);
  });
}

SLUICE_API Element* sluice_xios_add_child(Element* parent, const char* kind, bool is_group, const char* id,
                                          int length) {
  return guarded("xios_add_child", [&] {
    require_open(element_of(parent));
    return &parent->definitions().add(*parent, kind_named(kind), is_group, text_of(id, length));
  });
}

SLUICE_API void sluice_xios_set(Element* handle, const char* name, const void* data, int length, int rank,
                                const int* shape) {
  guarded("setting an attribute", [&] {
    Element& element = element_of(handle);
    const AttributeRule& rule = element.kind().attribute(name);
    std::optional<Value> value;
    if (const auto failure = attempt([&] { value = value_of(rule, data, {length, {shape, shape + rank}}); }))
      throw element.error(name, ": ", failure->message);
    // Setting what is in force already changes nothing, so it may come at any time.
    if (const Value* known = visible_value(element, name); known == nullptr || *known != *value)
      require_open(element);
    if (*value == Value("_reset_")) value.reset();
    element.set(rule, std::move(value));
    if (element.is("calendar")) Binding::get().context_of(element).calendar_cache.reset();
  });
}

SLUICE_API void sluice_xios_get(Element* handle, const char* name, void* data, int length, int rank,
                                const int* shape) {
  guarded("getting an attribute", [&] {
    const Element& element = element_of(handle);
    const Value* value = visible_value(element, name);
    if (value == nullptr) throw element.error("its attribute ", quote(name), " has no value");
    placing_errors(cat(element.place(), ": ", name), [&] {
      give_value(element, element.kind().attribute(name), *value, data, {length, {shape, shape + rank}});
    });
  });
}

SLUICE_API bool sluice_xios_is_defined(Element* handle, const char* name) {
  return guarded("xios_is_defined_attr", [&] { return visible_value(element_of(handle), name) != nullptr; });
}

/// Attributes are looked up when they are needed, so there is nothing to work out here.
SLUICE_API void sluice_xios_solve_inheritance() {
  guarded("xios_solve_inheritance", [] {
    ModelContext& context = Binding::get().current();
    if (context.inheritance == Element::Inheritance::references) return;
    context.inheritance = Element::Inheritance::groups;
    context.definitions->fix_names(context.definitions->elements().size());
  });
}

/// The calls on variables tell whether the variable exists. `type` is 'l', 'i' or 'r', for a logical, an
/// integer or a real.
SLUICE_API bool sluice_xios_get_number(const char* id, int length, int type, double* value) {
  return guarded("xios_getvar", [&] {
    const Element* variable = variable_named(id, length);
    if (variable == nullptr) return false;
    const AttributeRule rule{
        "", type == 'l' ? ValueType::flag : (type == 'i' ? ValueType::integer : ValueType::real)};
    *value = placing_errors(variable->place(),
                            [&] { return std::get<double>(parse_attribute(rule, variable->content)); });
    return true;
  });
}

SLUICE_API bool sluice_xios_get_text(const char* id, int length, char* text, int text_length) {
  return guarded("xios_getvar", [&] {
    const Element* variable = variable_named(id, length);
    if (variable != nullptr)
      placing_errors(variable->place(), [&] { give_text(variable->content, text, text_length); });
    return variable != nullptr;
  });
}

SLUICE_API bool sluice_xios_set_text(const char* id, int length, const char* text, int text_length) {
  return guarded("xios_setvar", [&] {
    Element* variable = variable_named(id, length);
    if (variable == nullptr) return false;
    if (variable->is_in_output && variable->content != text_of(text, text_length)) require_open(*variable);
    variable->content = text_of(text, text_length);
    return true;
  });
}

SLUICE_API bool sluice_xios_set_number(const char* id, int length, double value) {
  const std::string text = cat(std::setprecision(17), value);
  return sluice_xios_set_text(id, length, text.data(), static_cast<int>(text.size()));
}
}

}  // namespace sluice::internal::xios
