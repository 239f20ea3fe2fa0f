#pragma once

#include "client/streams/graph/computation.hpp"
#include "protocol/expression/evaluator.hpp"

namespace sluice::internal::client {

/// Works out an expression of its operands, cell by cell.
class Arithmetic final : public Computation {
 public:
  /// What becomes of a result that is infinite.
  enum class Infinity : std::uint8_t { missing, kept };

  /// The operands are in the expression's order. The results are rounded to `precision`, which is a float
  /// type.
  Arithmetic(Setup setup, const Expression& expression, Type precision, Infinity infinity = Infinity::missing)
      : Computation(std::move(setup), Reach::own_cells),
        evaluator_(expression),
        operands_(expression.operands.size()),
        precision_(precision),
        infinity_(infinity) {}

 private:
  Sample compute() override;

  Evaluator evaluator_;
  std::size_t operands_;
  Type precision_;
  Infinity infinity_;
  Bytes results_;
};

}  // namespace sluice::internal::client
