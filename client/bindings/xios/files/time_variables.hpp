#pragma once

#include "client/bindings/xios/files/file_definition.hpp"

namespace sluice::internal::xios {

/// A file's time coordinates: `time_centered`, `time_instant` and the counter, as its `time_counter` chooses.
class TimeVariables {
 public:
  /// `filters` are those of the file's fields.
  TimeVariables(const Element& file, const ModelCalendar& calendar,
                const std::vector<const TimeFilter*>& filters);

  [[nodiscard]] const Dimension& dimension() const { return dimension_; }
  /// Defines what such a field needs, and gives the names for its attribute `coordinates`.
  std::vector<std::string> define_for(const TimeFilter& filter, FileDefinition& definition);
  /// Puts the times of a window into the open frame.
  void put(client::Context& context, Instant start, Instant end, std::int64_t record) const;
  /// The name of a variable that has times, and its value for a window. There must be one.
  [[nodiscard]] std::pair<std::string, double> first_time(Instant start, Instant end) const;
  [[nodiscard]] bool has_times() const { return !axes_.empty(); }

 private:
  struct Axis {
    std::string name;
    bool is_instant = false;
    Id values = 0;
    Id bounds = 0;
  };

  void define_axis(FileDefinition& definition, const std::string& name, bool is_instant);
  /// The time, and its two bounds.
  [[nodiscard]] std::array<double, 3> times_of(const Axis& axis, Instant start, Instant end) const;

  const ModelCalendar& calendar_;
  Dimension dimension_;
  std::string mode_;
  bool counts_instants_;
  bool is_in_days_;
  std::vector<Axis> axes_;
  std::optional<Id> record_numbers_;
};

}  // namespace sluice::internal::xios
