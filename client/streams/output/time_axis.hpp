#pragma once

#include "client/context/context.hpp"
#include "client/streams/graph/windows.hpp"
#include "client/streams/plan/stream_plan.hpp"

namespace sluice::internal::client {

/// The time coordinates of a stream's files: `time`, its bounds, and the time of instants beside reductions.
class TimeAxis {
 public:
  /// `name` is that of the time dimension. Throws if one of the file's variables has a name that it needs.
  TimeAxis(std::string name, const StreamRule& rule, const Timetable& timetable, const FilePlan& file);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string bounds_name() const {
    return day_parts_.is_cycle() ? "climatology_bnds" : name_ + "_bnds";
  }
  [[nodiscard]] std::string instant_name() const { return name_ + "_instant"; }
  [[nodiscard]] bool has_bounds() const { return has_bounds_; }
  [[nodiscard]] bool has_instant_time() const { return has_instant_time_; }
  /// The names of its variables.
  [[nodiscard]] std::vector<std::string> variables() const;
  [[nodiscard]] std::string units() const;
  [[nodiscard]] std::string calendar() const { return name_of(timetable_.clock().calendar); }

  /// The time in the units of its files.
  [[nodiscard]] double time_at(Instant instant) const;
  /// A time of its files as a date, for a message.
  [[nodiscard]] std::string format(double time) const;

  /// Call this before `define` if a file that was begun earlier is to be continued.
  void continue_file(const Header& header);
  void define(Context& context, Id collection);
  /// The values of its variables in the record of this window.
  [[nodiscard]] Context::Times times_of(const Window& window) const;

 private:
  [[nodiscard]] double unit_length() const { return static_cast<double>(Period{unit_, 1}.length()); }
  [[nodiscard]] Context::Times cycle_times_of(const Window& window) const;

  std::string name_;
  const Timetable& timetable_;
  Stamping stamping_;
  Period::Unit unit_;
  DayParts day_parts_;
  bool has_bounds_;
  bool has_instant_time_ = false;
  bool lacks_early_instants_ = false;
  std::string pair_name_ = "bnds";  ///< Of the bounds' second dimension.
  Id time_ = 0;
  Id bounds_ = 0;
  Id instant_time_ = 0;
};

}  // namespace sluice::internal::client
