#include "protocol/expression/evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "protocol/reduction/vector_loop.hpp"

namespace sluice::internal {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// Runs one instruction on a batch. The result never overlaps an argument.
struct InstructionLoop {
  [[gnu::always_inline]] static void run(const Expression::Instruction* instruction,
                                         const double* __restrict a, const double* __restrict b,
                                         const double* __restrict c, double* __restrict out) {
    // The loops are written out, because a lambda would not be compiled for the caller's vector instructions.
    // NOLINTNEXTLINE(cppcoreguidelines-macro-usage)
#define SLUICE_EACH(value)                                             \
  for (std::size_t i = 0; i < Evaluator::batch; ++i) out[i] = (value); \
  return
    // NOLINTNEXTLINE(cppcoreguidelines-macro-usage)
#define SLUICE_EACH_PRESENT(value) SLUICE_EACH(std::isunordered(a[i], b[i]) ? missing : (value))
    using enum Expression::Operator;
    switch (instruction->what) {
      case constant:
      case operand: return;
      case function: SLUICE_EACH(instruction->function(a[i]));
      case negate: SLUICE_EACH(-a[i]);
      case logical_not: SLUICE_EACH(std::isnan(a[i]) ? missing : static_cast<double>(a[i] == 0));
      case is_missing: SLUICE_EACH(std::isfinite(a[i]) ? 0 : 1);
      case square: SLUICE_EACH(a[i] * a[i]);
      case root: SLUICE_EACH(std::sqrt(a[i]));
      case absolute: SLUICE_EACH(std::abs(a[i]));
      case add: SLUICE_EACH(a[i] + b[i]);
      case subtract: SLUICE_EACH(a[i] - b[i]);
      case multiply: SLUICE_EACH(a[i] * b[i]);
      case divide: SLUICE_EACH(a[i] / b[i]);
      case power: SLUICE_EACH_PRESENT(std::pow(a[i], b[i]));
      case atan2: SLUICE_EACH(std::atan2(a[i], b[i]));
      case hypot: SLUICE_EACH_PRESENT(std::hypot(a[i], b[i]));
      case modulo: SLUICE_EACH(std::fmod(a[i], b[i]));
      case minimum: SLUICE_EACH_PRESENT(std::min(a[i], b[i]));
      case maximum: SLUICE_EACH_PRESENT(std::max(a[i], b[i]));
      case less: SLUICE_EACH_PRESENT(static_cast<double>(a[i] < b[i]));
      case less_or_equal: SLUICE_EACH_PRESENT(static_cast<double>(a[i] <= b[i]));
      case greater: SLUICE_EACH_PRESENT(static_cast<double>(a[i] > b[i]));
      case greater_or_equal: SLUICE_EACH_PRESENT(static_cast<double>(a[i] >= b[i]));
      case equal: SLUICE_EACH_PRESENT(static_cast<double>(a[i] == b[i]));
      case unequal: SLUICE_EACH_PRESENT(static_cast<double>(a[i] != b[i]));
      // If one side decides the result, the other may be missing.
      case logical_and:
        SLUICE_EACH(a[i] == 0 || b[i] == 0 ? 0 : (std::isunordered(a[i], b[i]) ? missing : 1));
      case logical_or:
        SLUICE_EACH(std::abs(a[i]) > 0 || std::abs(b[i]) > 0 ? 1
                                                             : (std::isunordered(a[i], b[i]) ? missing : 0));
      case choose: SLUICE_EACH(std::isnan(a[i]) ? missing : (a[i] != 0 ? b[i] : c[i]));
    }
#undef SLUICE_EACH_PRESENT
#undef SLUICE_EACH
  }
};

}  // namespace

Evaluator::Evaluator(const Expression& expression) : arrays_(expression.operands.size() * batch) {
  struct Entry {
    std::size_t position = 0;
    bool is_intermediate = false;
  };
  std::vector<Entry> stack;
  std::vector<std::size_t> unused;
  const auto add_array = [&](double value) {
    arrays_.resize(arrays_.size() + batch, value);
    return arrays_.size() - batch;
  };
  for (const Expression::Instruction& instruction : expression.program) {
    const int count = arguments_of(instruction.what);
    if (count == 0) {
      const bool is_constant = instruction.what == Expression::Operator::constant;
      stack.push_back({is_constant ? add_array(instruction.value) : instruction.operand * batch});
      continue;
    }
    if (unused.empty()) unused.push_back(add_array(0));
    Placed& placed = program_.emplace_back(Placed{instruction, {}, unused.back()});
    unused.pop_back();
    for (int i = count; i-- > 0; stack.pop_back()) {
      placed.arguments.at(i) = stack.back().position;
      if (stack.back().is_intermediate) unused.push_back(stack.back().position);
    }
    stack.push_back({placed.result, true});
  }
  result_ = stack.back().position;
}

const double* Evaluator::evaluate() {
  double* const first = arrays_.data();
  for (const auto& [instruction, arguments, result] : program_) {
    run_vectorised<InstructionLoop>(&instruction, first + arguments[0], first + arguments[1],
                                    first + arguments[2], first + result);
  }
  return first + result_;
}

}  // namespace sluice::internal
