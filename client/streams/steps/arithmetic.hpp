#pragma once

#include "client/streams/graph/computation.hpp"
#include "protocol/expression/evaluator.hpp"

namespace sluice::internal::client {

/// Works out an expression of its operands, cell by cell. A result that is not finite is missing.
class Arithmetic final : public Computation {
 public:
  /// The operands are in the expression's order. The results are rounded to `precision`, which is a float
  /// type.
  Arithmetic(Setup setup, const Expression& expression, Type precision)
      : Computation(std::move(setup), Reach::own_cells),
        evaluator_(expression),
        operands_(expression.operands.size()),
        precision_(precision) {}

 private:
  Sample compute() override;

  Evaluator evaluator_;
  std::size_t operands_;
  Type precision_;
  Bytes results_;
};

}  // namespace sluice::internal::client
