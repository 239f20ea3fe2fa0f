#pragma once

#include <string>
#include <vector>

#include "protocol/base/error.hpp"

namespace sluice::internal {

/// An arithmetic expression of fields, such as "sqrt(U^2 + V^2)", as a program for a stack of arrays.
struct Expression {
  enum class Operator : std::uint8_t {
    constant,
    operand,
    function,
    negate,
    logical_not,
    is_missing,
    square,
    root,
    absolute,
    add,
    subtract,
    multiply,
    divide,
    power,
    atan2,
    hypot,
    modulo,
    minimum,
    maximum,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    equal,
    unequal,
    logical_and,
    logical_or,
    choose
  };

  /// Takes its arguments from the top of the stack, and leaves its result there.
  struct Instruction {
    Operator what = Operator::constant;
    double value = 0;                      ///< For a constant. NaN stands for a missing value.
    std::size_t operand = 0;               ///< For an operand, its position in `operands`.
    double (*function)(double) = nullptr;  ///< For a function.
  };

  struct Operand {
    std::string name;
    std::size_t offset = 0;  ///< Where the text first names it.
  };

  std::vector<Instruction> program;
  std::vector<Operand> operands;  ///< Each is listed once.

  /// Puts a constant in the place of the operand of that name, if there is one.
  void substitute(std::string_view name, double value);
};

/// How many values an operator takes from the stack.
constexpr int arguments_of(Expression::Operator what) {
  using enum Expression::Operator;
  if (what == choose) return 3;
  if (what >= add) return 2;
  return what >= function ? 1 : 0;
}

/// A fault at one place in an expression's text.
class ExpressionError : public Error {
 public:
  template <class... Parts>
  ExpressionError(Code code, std::size_t offset, const Parts&... parts)
      : Error(code, parts...), offset_(offset) {}

  [[nodiscard]] std::size_t offset() const { return offset_; }

 private:
  std::size_t offset_;
};

/// Throws an ExpressionError unless the text is well formed. An operand's name may start with one of the
/// characters in `prefixes`.
Expression parse_expression(std::string_view text, std::string_view prefixes = {});

}  // namespace sluice::internal
