#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "protocol/model/schema.hpp"
#include "protocol/streams/field_rules.hpp"
#include "protocol/streams/timetable.hpp"

namespace sluice::internal::client {

/// Turns the values of a CF time coordinate into instants of its calendar. Throws if its units cannot be
/// understood, or if a value is missing.
std::vector<Instant> decode_times(const Variable& time, std::span<const double> values, Calendar calendar);

/// The times of all records in an input's files, and which of them a time of the model needs.
class InputTimes {
 public:
  struct File {
    std::string path;
    std::vector<Instant> times;
  };
  struct Record {
    Instant time = 0;
    std::size_t file = 0;
    std::int64_t index = 0;  ///< Within its file.
  };
  /// The value is `before`, plus `weight` times the difference to `after`. Both are numbers of records.
  struct Bracket {
    std::size_t before = 0;
    std::size_t after = 0;
    double weight = 0;
  };

  /// Throws unless the calendars match and the times rise. There must be a record.
  InputTimes(const InputRule& rule, ModelClock clock, Calendar calendar, std::vector<File> files);

  /// Throws if the times from `time` on have a gap between two files. `path_at` gives the path of the file
  /// that should have a date of the files' calendar.
  void require_no_gap(Instant time, const std::function<std::string(Instant)>& path_at) const;
  /// Throws if the time is beyond the data, and the rule says that it may not be.
  [[nodiscard]] Bracket at(Instant time) const;
  /// The record that will be needed after this one, if any.
  [[nodiscard]] std::optional<std::size_t> after(std::size_t record) const;

  [[nodiscard]] const Record& record(std::size_t number) const { return records_[number]; }
  [[nodiscard]] const std::string& path_of(const Record& record) const { return paths_[record.file]; }

 private:
  /// The instant of the files' calendar that has this date in another year.
  [[nodiscard]] Instant in_year(Date date, std::int64_t year) const;
  [[nodiscard]] Instant years_later(Instant instant, std::int64_t years) const;
  [[nodiscard]] Instant to_file_time(Instant time) const;
  [[nodiscard]] std::string describe(const Record& record) const;
  void find_cycle();

  const InputRule& rule_;
  ModelClock clock_;
  Calendar calendar_;
  std::vector<std::string> paths_;
  std::vector<Record> records_;
  Micros usual_spacing_ = 0;
  std::int64_t cycle_years_ = 0;  ///< It is zero unless the records repeat.
};

}  // namespace sluice::internal::client
