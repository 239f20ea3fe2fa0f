#pragma once

#include "client/bindings/xios/steps/field_values.hpp"
#include "config/xios/calendar.hpp"

namespace sluice::internal::xios {

/// Where a context stands in its run.
struct StepClock {
  ModelCalendar calendar;
  std::int64_t step = 0;
  Instant now = calendar.start();
  std::optional<Instant> first{};  ///< The time of the first step after the start. It need not be step 1.
};

/// Applies a field's `operation` over windows of time, as XIOS does.
///
/// It takes a sample every `freq_op`, starting one step after `freq_offset`. The first value that is sent at
/// or after a window's last sampling time ends the window, so an offset can end it early or late. The
/// operation `once` gives the first value alone.
class TimeFilter final : public Node {
 public:
  /// `every` is the length of the windows. Throws if the field's attributes do not fit it.
  TimeFilter(const Node& input, const StepClock& clock, const Element& field, const TimeSpan& every);

  [[nodiscard]] const std::string& operation() const { return operation_; }
  [[nodiscard]] bool is_once() const { return operation_ == "once"; }
  /// The time between two samples, without 'ts'.
  [[nodiscard]] const TimeSpan& interval() const { return interval_; }
  /// The open window, counting from 1. While a result is being sent, it is that result's.
  [[nodiscard]] std::int64_t window() const { return window_; }
  [[nodiscard]] bool has_had_values() const { return has_had_values_; }
  /// A value that is sent after this time ends the window.
  [[nodiscard]] Instant threshold(std::int64_t window) const;
  /// Whether that window has ended, or a value that is sent in this step would end it next.
  [[nodiscard]] bool has_reached_end_of(std::int64_t window) const {
    return window_ > window || (window_ == window && clock_.now > threshold_);
  }
  /// Ends this window and all earlier ones, with the values that they have.
  void end_windows_to(std::int64_t window);

  [[nodiscard]] bool wants(std::size_t input) const override;
  [[nodiscard]] bool may_want(std::size_t /*input*/) const override { return true; }
  void take(std::size_t input, const Sample& sample) override;

 private:
  void add(const Sample& sample);
  void finish_window();
  void open_next_window();

  const StepClock& clock_;
  std::string operation_;
  TimeSpan every_;
  TimeSpan interval_;
  TimeSpan offset_;
  std::int64_t window_ = 0;
  std::int64_t sampling_times_ = 0;  ///< How many have passed.
  Instant next_sampling_ = 0;
  Instant threshold_ = 0;
  Instant next_threshold_ = 0;
  bool has_had_values_ = false;

  bool has_values_ = false;  ///< In the open window.
  std::unique_ptr<Accumulator> accumulator_;
  const client::Sampler* input_cells_ = nullptr;
  client::Sampler result_cells_{0};
  client::SampleCopy instant_;
};

}  // namespace sluice::internal::xios
