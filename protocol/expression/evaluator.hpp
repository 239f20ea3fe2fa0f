#pragma once

#include <array>
#include <span>
#include <vector>

#include "protocol/expression/expression.hpp"

namespace sluice::internal {

/// Works out an expression for a batch of cells at a time. Each instruction is one vector loop over the
/// batch, and the whole stack stays in the processor's cache. NaN stands for a missing value.
class Evaluator {
 public:
  static constexpr std::size_t batch = 256;

  explicit Evaluator(const Expression& expression);

  /// Where the caller puts an operand's next `batch` values.
  std::span<double> operand(std::size_t index) { return std::span(arrays_).subspan(index * batch, batch); }
  /// Gives the `batch` results, which may be infinite. They are valid until the next call.
  const double* evaluate();

 private:
  /// An instruction, with the positions in `arrays_` of its arguments and its result.
  struct Placed {
    Expression::Instruction instruction;
    std::array<std::size_t, 3> arguments{};
    std::size_t result = 0;
  };

  std::vector<Placed> program_;
  std::vector<double> arrays_;  ///< The operands, and then the constants and the intermediate results.
  std::size_t result_ = 0;
};

}  // namespace sluice::internal
