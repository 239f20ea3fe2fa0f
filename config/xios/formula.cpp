#include "config/xios/formula.hpp"

#include <cmath>

#include "protocol/base/units.hpp"

namespace sluice::internal::xios {

std::optional<Expression> formula_of(const Element& field) {
  const std::string text = field.content.empty() ? field.text("expr").value_or("") : field.content;
  if (trim(text).empty()) return std::nullopt;
  Expression formula = placing_errors(cat(field.place(), ": in the expression ", quote(text)),
                                      [&] { return parse_expression(text, "@$"); });
  using enum Expression::Operator;
  std::vector<Expression::Instruction> program;
  for (const Expression::Instruction& each : formula.program) {
    program.push_back(each);
    if (each.what >= less && each.what <= equal)
      program.push_back({.what = function, .function = [](double x) { return std::isnan(x) ? 0 : x; }});
    if (each.what == unequal)
      program.push_back({.what = function, .function = [](double x) { return std::isnan(x) ? 1 : x; }});
  }
  formula.program = std::move(program);
  return formula;
}

void substitute_variables(Expression& formula, const Element& field) {
  for (const auto& [name, offset] : std::vector(formula.operands)) {
    if (!name.starts_with('$')) continue;
    const Element& variable =
        *placing_errors(field.place(), [&] { return &field.definitions().at("variable", name.substr(1)); });
    variable.is_in_output = true;
    formula.substitute(name,
                       placing_errors(variable.place(), [&] { return parse_number(variable.content); }));
  }
}

}  // namespace sluice::internal::xios
