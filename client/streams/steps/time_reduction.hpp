#pragma once

#include "client/streams/graph/sample_copy.hpp"
#include "protocol/reduction/time_operations.hpp"

namespace sluice::internal::client {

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

  [[nodiscard]] bool has_state() const override { return true; }
  void save(StateArchive& archive) override;
  void restore(StateArchive& archive) override { accumulator_->restore(archive); }

 private:
  void add(const Sample& sample);
  void add_copy();

  const Node& input_;
  const Windows& windows_;
  const TimeOperation& operation_;
  std::string time_;
  std::unique_ptr<Accumulator> accumulator_;
  Sampler all_cells_;
  SampleCopy copy_;                 ///< Of a step that reaches into a later window.
  std::optional<Failure> failure_;  ///< Of a put in the open window.
  bool has_sent_result_ = false;    ///< The accumulator still holds the last window's result.
};

}  // namespace sluice::internal::client
