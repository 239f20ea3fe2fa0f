#pragma once

#include "config/xios/definitions.hpp"
#include "protocol/expression/expression.hpp"

namespace sluice::internal::xios {

/// A field's expression, if it has one. An operand's name starts with '@' for the result of a field's
/// operation over time, and with '$' for a variable. As in XIOS, a comparison with NaN is false.
std::optional<Expression> formula_of(const Element& field);
/// Puts the variables' present values in their places.
void substitute_variables(Expression& formula, const Element& field);

}  // namespace sluice::internal::xios
