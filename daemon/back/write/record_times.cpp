#include "daemon/back/write/record_times.hpp"

#include <algorithm>
#include <cmath>

#include "daemon/core/files/shared_values.hpp"
#include "protocol/base/error.hpp"
#include "protocol/model/conversion.hpp"
#include "protocol/text/notation.hpp"

namespace sluice::internal::daemon {

std::optional<TimeAxis> TimeAxis::of(const Schema& schema) {
  const std::vector<Variable>& all = schema.variables;
  const auto is_numbers = [](const Variable& each, std::int64_t count) {
    return each.has_records() && each.type != Type::text && !each.member_axis &&
           each.geometry().elements() == count;
  };
  const auto time = std::ranges::find_if(all, [&](const Variable& each) {
    return each.is_coordinate_variable() && is_numbers(each, 1) &&
           lowercase(text_of(each.attributes, "units")).find(" since ") != std::string::npos;
  });
  if (time == all.end()) return std::nullopt;
  TimeAxis axis{static_cast<std::int32_t>(time - all.begin())};
  const auto bounds = std::ranges::find(all, text_of(time->attributes, "bounds"), &Variable::name);
  if (bounds != all.end() && bounds->dimensions.size() == 2 && is_numbers(*bounds, 2))
    axis.bounds = static_cast<std::int32_t>(bounds - all.begin());
  return axis;
}

std::vector<double> numbers_in(const Variable& variable, const Bytes& values) {
  const Bytes fill = variable.fill();
  std::vector<double> numbers;
  for (std::size_t at = 0; at < values.size(); at += fill.size()) {
    numbers.push_back(as_double(variable.type, &values[at]));
    if (std::isnan(numbers.back()) || std::equal(fill.begin(), fill.end(), &values[at])) return {};
  }
  return numbers;
}

Bytes read_record(OutputFile& file, const Schema& schema, std::int32_t variable, std::int64_t record) {
  const Geometry geometry = schema.variables[variable].geometry();
  Bytes values(geometry.size_bytes());
  file.read({variable, record, {0, geometry.elements()}}, values.data());
  return values;
}

std::optional<Failure> check_time_rises(OutputFile& file, const Schema& schema, std::int32_t time,
                                        const Bytes& value, std::int64_t record, std::int64_t records) {
  const Variable& variable = schema.variables[time];
  const std::vector<double> own = numbers_in(variable, value);
  if (own.empty()) return std::nullopt;
  for (const int step : {-1, 1}) {
    // A record that has failed or was skipped may have no time.
    for (std::int64_t other = std::min(record, records) + step; other >= 0 && other < records;
         other += step) {
      const Bytes found = read_record(file, schema, time, other);
      const std::vector<double> theirs = numbers_in(variable, found);
      if (theirs.empty()) continue;
      if (step < 0 ? theirs[0] < own[0] : own[0] < theirs[0]) break;
      return Failure{Code::mismatch,
                     cat("time would not rise: ", quote(variable.name), " is ",
                         describe_value(variable.type, value.data()), " here, and ",
                         describe_value(variable.type, found.data()), " in record ", index_text(other),
                         ". If this part of the run has been written before, restore from a checkpoint, or "
                         "write to another path")};
    }
  }
  return std::nullopt;
}

}  // namespace sluice::internal::daemon
