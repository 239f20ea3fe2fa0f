#include "protocol/expression/expression.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal {
namespace {

using Operator = Expression::Operator;

struct Function {
  std::string_view name;
  Operator what = Operator::function;
  double (*of_one)(double) = nullptr;
};

constexpr auto functions = std::to_array<Function>({
    {"abs", Operator::absolute},
    {"sqrt", Operator::root},
    {"exp", Operator::function, [](double x) { return std::exp(x); }},
    {"log", Operator::function, [](double x) { return std::log(x); }},
    {"ln", Operator::function, [](double x) { return std::log(x); }},
    {"log2", Operator::function, [](double x) { return std::log2(x); }},
    {"log10", Operator::function, [](double x) { return std::log10(x); }},
    {"sin", Operator::function, [](double x) { return std::sin(x); }},
    {"cos", Operator::function, [](double x) { return std::cos(x); }},
    {"tan", Operator::function, [](double x) { return std::tan(x); }},
    {"asin", Operator::function, [](double x) { return std::asin(x); }},
    {"acos", Operator::function, [](double x) { return std::acos(x); }},
    {"atan", Operator::function, [](double x) { return std::atan(x); }},
    {"sinh", Operator::function, [](double x) { return std::sinh(x); }},
    {"cosh", Operator::function, [](double x) { return std::cosh(x); }},
    {"tanh", Operator::function, [](double x) { return std::tanh(x); }},
    {"floor", Operator::function, [](double x) { return std::floor(x); }},
    {"ceil", Operator::function, [](double x) { return std::ceil(x); }},
    {"round", Operator::function, [](double x) { return std::round(x); }},
    {"sign", Operator::function,
     [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }},
    {"is_missing", Operator::is_missing},
    {"pow", Operator::power},
    {"atan2", Operator::atan2},
    {"hypot", Operator::hypot},
    {"mod", Operator::modulo},
    {"min", Operator::minimum},
    {"max", Operator::maximum},
});

struct BinaryOperator {
  std::string_view symbol;
  Operator what = Operator::add;
  int precedence = 0;
};

constexpr int comparison_precedence = 3;
constexpr auto binary_operators = std::to_array<BinaryOperator>({
    {"||", Operator::logical_or, 1},
    {"&&", Operator::logical_and, 2},
    {"<=", Operator::less_or_equal, comparison_precedence},
    {">=", Operator::greater_or_equal, comparison_precedence},
    {"==", Operator::equal, comparison_precedence},
    {"!=", Operator::unequal, comparison_precedence},
    {"/=", Operator::unequal, comparison_precedence},
    {"<", Operator::less, comparison_precedence},
    {">", Operator::greater, comparison_precedence},
    {"+", Operator::add, 4},
    {"-", Operator::subtract, 4},
    {"*", Operator::multiply, 5},
    {"/", Operator::divide, 5},
});

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_name_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

/// Parses by recursive descent, and writes each instruction as soon as its arguments are complete.
class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, std::string_view prefixes) : text_(text), prefixes_(prefixes) {}

  Expression parse() && {
    parse_choice(0);
    if (peek() != '\0' || at_ < text_.size()) throw unexpected("an operator");
    return std::move(result_);
  }

 private:
  /// Skips blanks, and gives the next letter. It is NUL at the end.
  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return letter_at(at_);
  }
  [[nodiscard]] char letter_at(std::size_t offset) const {
    return offset < text_.size() ? text_[offset] : '\0';
  }

  bool comes(std::string_view symbol) { return peek() != '\0' && text_.substr(at_).starts_with(symbol); }

  bool skip(std::string_view symbol) {
    const bool is_there = comes(symbol);
    if (is_there) at_ += symbol.size();
    return is_there;
  }

  void require(std::string_view symbol) {
    if (!skip(symbol)) throw unexpected(quote(symbol));
  }

  [[nodiscard]] ExpressionError unexpected(std::string_view wanted) const {
    return {Code::invalid,  at_,
            "expected ",    wanted,
            ", but found ", at_ < text_.size() ? quote(text_.substr(at_, 20)) : "the end of the expression"};
  }

  void emit(Operator what) { result_.program.push_back({what}); }

  void parse_choice(int depth) {
    parse_binary(1, depth);
    if (!skip("?")) return;
    parse_choice(depth + 1);
    require(":");
    parse_choice(depth + 1);
    emit(Operator::choose);
  }

  void parse_binary(int least_precedence, int depth) {
    parse_unary(depth);
    for (int previous = 0;;) {
      const auto* next =
          std::ranges::find_if(binary_operators, [&](const auto& each) { return comes(each.symbol); });
      if (next == binary_operators.end() || next->precedence < least_precedence) return;
      if (std::exchange(previous, next->precedence) == comparison_precedence &&
          previous == comparison_precedence)
        throw ExpressionError(Code::invalid, at_, "comparisons do not chain; write a < b && b < c");
      skip(next->symbol);
      parse_binary(next->precedence + 1, depth);
      emit(next->what);
    }
  }

  /// As in mathematics, -a^2 is -(a^2), and a^b^c is a^(b^c).
  void parse_unary(int depth) {
    if (depth > limits::expression_depth)
      throw ExpressionError(Code::limit, at_, "it is nested deeper than the limit of ",
                            limits::expression_depth);
    if (const char sign = peek(); skip("-") || skip("+") || skip("!")) {
      parse_unary(depth + 1);
      if (sign != '+') emit(sign == '-' ? Operator::negate : Operator::logical_not);
      return;
    }
    parse_value(depth);
    if (!skip("^") && !skip("**")) return;
    parse_unary(depth + 1);
    Expression::Instruction& exponent = result_.program.back();
    if (exponent.what == Operator::constant && exponent.value == 2) {
      exponent = {Operator::square};
    } else {
      emit(Operator::power);
    }
  }

  void parse_value(int depth) {
    const char first = peek();
    const std::size_t start = at_;
    if (skip("(")) {
      parse_choice(depth + 1);
      return require(")");
    }
    if (is_digit(first) || (first == '.' && is_digit(letter_at(at_ + 1)))) return parse_constant();
    if (skip("`")) {
      at_ = std::min(text_.find('`', at_), text_.size());
      if (at_ == start + 1) throw unexpected("a name");
      add_operand(text_.substr(start + 1, at_ - start - 1), start);
      return require("`");
    }
    if (prefixes_.find(first) != std::string_view::npos && is_name_letter(letter_at(at_ + 1))) ++at_;
    while (is_name_letter(letter_at(at_))) ++at_;
    const std::string_view name = text_.substr(start, at_ - start);
    if (name.empty()) throw unexpected("a number, a name or '('");
    if (skip("(")) return parse_call(name, start, depth);
    name == "missing" ? result_.program.push_back({Operator::constant, std::nan("")})
                      : add_operand(name, start);
  }

  void parse_constant() {
    const std::size_t start = at_;
    while (is_digit(letter_at(at_)) || letter_at(at_) == '.') ++at_;
    if (std::string_view("eEdD").find(letter_at(at_)) != std::string_view::npos) {
      const std::size_t digits = at_ + (letter_at(at_ + 1) == '+' || letter_at(at_ + 1) == '-' ? 2 : 1);
      if (is_digit(letter_at(digits))) at_ = digits;
      while (is_digit(letter_at(at_))) ++at_;
    }
    double value = 0;
    if (const auto failure = attempt([&] { value = parse_number(text_.substr(start, at_ - start)); }))
      throw ExpressionError(Code::invalid, start, failure->message);
    result_.program.push_back({Operator::constant, value});
  }

  void add_operand(std::string_view name, std::size_t offset) {
    auto& operands = result_.operands;
    const std::size_t index =
        std::ranges::find(operands, name, &Expression::Operand::name) - operands.begin();
    if (index == operands.size()) operands.push_back({std::string(name), offset});
    result_.program.push_back({.what = Operator::operand, .operand = index});
  }

  void parse_call(std::string_view name, std::size_t offset, int depth) {
    const auto* function = std::ranges::find(functions, lowercase(name), &Function::name);
    if (function == functions.end()) {
      std::vector<std::string> names;
      for (const Function& each : functions) names.emplace_back(each.name);
      throw ExpressionError(Code::invalid, offset, "unknown function ", quote(name), suggest(name, names));
    }
    int count = 0;
    for (; count == 0 || skip(","); ++count) parse_choice(depth + 1);
    require(")");
    const int wanted = arguments_of(function->what);
    const bool takes_more = function->what == Operator::minimum || function->what == Operator::maximum;
    if (count < wanted || (count > wanted && !takes_more)) {
      throw ExpressionError(Code::invalid, offset, function->name, " takes ", takes_more ? "at least " : "",
                            wanted, wanted == 1 ? " argument" : " arguments", ", and not ", count);
    }
    for (; count >= wanted; --count)
      result_.program.push_back({.what = function->what, .function = function->of_one});
  }

  std::string_view text_;
  std::string_view prefixes_;
  std::size_t at_ = 0;
  Expression result_;
};

}  // namespace

void Expression::substitute(std::string_view name, double value) {
  const auto found = std::ranges::find(operands, name, &Operand::name);
  if (found == operands.end()) return;
  const std::size_t index = found - operands.begin();
  operands.erase(found);
  for (Instruction& each : program) {
    if (each.what != Operator::operand || each.operand < index) continue;
    each = each.operand == index ? Instruction{Operator::constant, value}
                                 : Instruction{.what = Operator::operand, .operand = each.operand - 1};
  }
}

Expression parse_expression(std::string_view text, std::string_view prefixes) {
  if (std::ssize(text) > limits::expression_bytes)
    throw ExpressionError(Code::limit, 0, "it is longer than the limit of ", limits::expression_bytes,
                          " characters");
  return ExpressionParser(text, prefixes).parse();
}

}  // namespace sluice::internal
