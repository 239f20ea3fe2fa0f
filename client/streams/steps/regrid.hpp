#pragma once

#include <map>
#include <optional>
#include <vector>

#include "client/streams/derive/regridding.hpp"
#include "client/streams/graph/computation.hpp"
#include "client/streams/parallel/gather.hpp"

namespace sluice::internal::client {

/// Computes the weights between two grids, as soon as the model has put its coordinates. All fields on those
/// grids share them. If that fails, so does the graph.
class RegridWeights final : public Consumer {
 public:
  RegridWeights(Graph& graph, Regridding regridding, std::int64_t memory_bytes)
      : graph_(graph), regridding_(std::move(regridding)), memory_bytes_(memory_bytes) {}

  [[nodiscard]] bool wants(std::size_t /*input*/) const override { return false; }
  void take(std::size_t /*input*/, const Sample& /*sample*/) override {}
  void end_puts(Step step) override;

  /// Why there are no weights, if there are none.
  [[nodiscard]] const std::optional<Failure>& obstacle() const { return obstacle_; }
  /// Collective. `dimensions` are the horizontal ones of `array`.
  void apply(const ArrayDescription& array, Range dimensions, const Sample& sample,
             std::vector<double>& results);

 private:
  [[nodiscard]] Weights compute() const;

  Graph& graph_;
  Regridding regridding_;
  std::int64_t memory_bytes_;
  bool has_tried_ = false;
  std::optional<Failure> obstacle_;
  std::optional<Weights> weights_;
  std::map<std::pair<const Cells*, std::string>, Gather> gathers_;  ///< By the array's cells and shape.
  std::vector<double> own_;
  std::vector<double> sources_;
};

/// Regrids its operand.
class Regrid final : public Computation {
 public:
  Regrid(Setup setup, RegridWeights& weights, Range dimensions)
      : Computation(std::move(setup), Reach::all_ranks), weights_(weights), dimensions_(dimensions) {}

 private:
  [[nodiscard]] std::optional<Failure> obstacle() const override { return weights_.obstacle(); }
  Sample compute() override {
    weights_.apply(input_array(), dimensions_, input(0), results_);
    return result(results_.data());
  }

  RegridWeights& weights_;
  Range dimensions_;
  std::vector<double> results_;
};

}  // namespace sluice::internal::client
