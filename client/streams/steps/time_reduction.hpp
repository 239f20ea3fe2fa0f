#pragma once

#include "client/streams/graph/sample_copy.hpp"
#include "protocol/reduction/time_operations.hpp"

namespace sluice::internal::client {

/// The attributes of a reduction's result, from those of its input. `time` is the name of the time dimension.
std::vector<Attribute> reduced_attributes(std::vector<Attribute> attributes, Type type, Operation operation,
                                          const std::string& time, bool is_cycle = false);

/// Adds one step's sample. It passes over the stretches that stand for missing cells.
void accumulate(Accumulator& accumulator, const Sample& sample, Overlap overlap);

/// Reduces a field over each window, to its mean for example. Its results are doubles, with NaN where a cell
/// has had no value.
class TimeReduction final : public Node {
 public:
  /// `time` is the name of the time dimension.
  TimeReduction(const Node& input, const Windows& windows, Operation operation, std::string time);

  [[nodiscard]] std::vector<Attribute> attributes() const override;
  [[nodiscard]] bool wants(std::size_t input) const override;
  void take(std::size_t input, const Sample& sample) override;
  void end_window(const Window& window) override;
  void end_step() override;

  void save(StateArchive& archive) override;
  void restore(StateArchive& archive) override;

 private:
  void add_step(const Sample& sample);
  void add(const Sample& sample, std::int64_t part, Overlap overlap);
  void begin_window();
  void add_copy();

  const Node& input_;
  const Windows& windows_;
  Operation operation_;
  std::string time_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;  ///< One for each part of the day.
  Sampler all_cells_;
  SampleCopy copy_;                 ///< Of a step that reaches into a later window.
  std::optional<Failure> failure_;  ///< Of a put in the open window.
  bool has_sent_result_ = false;    ///< The accumulator still holds the last window's result.
};

}  // namespace sluice::internal::client
