#include "client/streams/input/input_files.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "client/streams/input/unit_spelling.hpp"
#include "client/streams/regrid/grid.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/platform/os/path.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::client {
namespace {

const Variable* time_coordinate(const Header& header, const Variable& variable) {
  for (const Dimension& dimension : variable.dimensions) {
    const auto is_its_time = [&](const Variable& each) {
      return each.dimensions == std::vector{dimension} &&
             lowercase(text_of(each.attributes, "units")).find(" since ") != std::string::npos;
    };
    std::vector<std::string> names = named_in(variable.attributes, {"coordinates"});
    names.insert(names.begin(), dimension.name);
    names.emplace_back("time");
    for (const std::string& name : names) {
      if (const Variable* each = header.find(name); each != nullptr && is_its_time(*each)) return each;
    }
    if (header.is_unlimited(dimension.name) || lowercase(dimension.name) == "time") {
      throw Error(Code::invalid, "the dimension ", quote(dimension.name), " of ", quote(variable.name),
                  " has no coordinate with units such as 'days since 1850-01-01'");
    }
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> InputFiles::find_paths(const ModelAccess& model, const PathTemplate::Names& names,
                                                ModelClock clock) const {
  const PathTemplate pattern(rule_.path);
  if (!pattern.has("start") && !pattern.needs_end()) return {os::absolute_path(pattern.fixed_prefix(names))};
  std::vector<std::string> paths;
  model.peers.together([&] {
    if (model.peers.rank() != 0) return;
    std::set<std::pair<Instant, std::string>> found;
    for (const std::string& path : os::paths_matching(pattern.glob_pattern(names))) {
      // The files' own calendar is not known yet, so the names are read in one that has their day.
      auto named = pattern.time_in(names, path,
                                   clock.calendar == Calendar::day_360 ? clock.calendar : Calendar::all_leap,
                                   clock.start);
      if (named) found.emplace(named->time, os::absolute_path(path));
    }
    if (found.empty()) {
      throw Error(Code::absent, "there is no file such as ",
                  quote(os::absolute_path(pattern.expand(names, clock.calendar, clock.start, clock.start))));
    }
    if (std::ssize(found) > limits::input_files)
      throw Error(Code::limit, "it has more files than the limit of ", limits::input_files);
    for (const auto& [time, path] : found) paths.push_back(path);
  });
  return decode<std::vector<std::string>>(model.peers.broadcast(encode(paths), 0));
}

const Variable* InputFiles::check_file(const std::string& path, const Header& header) {
  const Variable* found = header.find(rule_.variable);
  if (found == nullptr) {
    std::vector<std::string> names;
    for (const Variable& each : header.variables) names.push_back(each.name);
    throw Error(Code::absent, "it has no variable ", quote(rule_.variable),
                names.empty() ? "" : suggest(rule_.variable, names));
  }
  const Variable* time = time_coordinate(header, *found);
  const std::string dimension = time != nullptr ? time->dimensions[0].name : "";
  const auto is_time = [&](const Dimension& each) { return each.name == dimension; };
  if (path == first_path_) {
    header_ = header;
    time_dimension_ = dimension;
    for (Variable& each : header_.variables) {
      if (std::erase_if(each.dimensions, is_time) > 0) timed_variables_.insert(each.name);
    }
    const std::vector<std::string> names = named_in(found->attributes, {"coordinates"});
    for (const Variable& each : header_.variables) {
      if (each.type == Type::text || each.dimensions.empty()) continue;
      const bool is_axis =
          each.is_coordinate_variable() && std::ranges::count(variable().dimensions, each.dimensions[0]) > 0;
      if (is_axis || std::ranges::count(names, each.name) > 0) coordinates_.push_back(&each);
    }
  }
  const std::string units = text_of(found->attributes, "units");
  const std::string first_units = text_of(variable().attributes, "units");
  if (rule_.units.empty() && !units.empty() && !first_units.empty() && !are_same_units(units, first_units)) {
    throw Error(Code::mismatch, "its ", quote(rule_.variable), " has the units ", quote(units),
                ", but that of ", quote(first_path_), " has ", quote(first_units),
                ". If they mean the same, give the input the key 'units'");
  }
  std::vector<Dimension> shape = found->dimensions;
  std::erase_if(shape, is_time);
  if (shape != variable().dimensions || dimension != time_dimension_) {
    throw Error(Code::mismatch, "its ", quote(rule_.variable), " has the dimensions ",
                describe(found->dimensions), ", unlike that of ", quote(first_path_));
  }
  return time;
}

void InputFiles::compare_coordinates(const std::string& path, const Header& header, bool short_axes) const {
  for (const Variable* first : coordinates_) {
    const Variable* own = header.find(first->name);
    if (own == nullptr || is_short_axis(*first) != short_axes) continue;
    const std::int64_t length = first->dimensions[0].length;
    const Range rows = short_axes ? Range{0, length} : peers_.share(length);
    const std::vector<double> expected = read_rows(*first, rows);
    const std::vector<double> found = read_rows(path, *first, rows);
    if (const auto at = first_difference(*first, expected, found)) {
      throw Error(Code::mismatch, "its coordinate ", quote(first->name), " has ", found[*at],
                  " where that of ", quote(first_path_), " has ", expected[*at],
                  ". All files of an input need the same grid");
    }
  }
}

void InputFiles::check_large_coordinates(std::size_t number) {
  const std::string path = record(number).path;
  if (!unchecked_.contains(path)) return;
  placing_errors("file " + quote(path),
                 [&] { peers_.together([&] { compare_coordinates(path, reader_.header(path), false); }); });
  unchecked_.erase(path);
}

InputFiles::InputFiles(const ModelAccess& model, const InputRule& rule, ModelClock clock, Instant time)
    : rule_(rule), peers_(model.peers), reader_(model.reader) {
  Context& context = model.context;
  const PathTemplate::Names names{context.setup().name, "", rule.name};
  const std::vector<std::string> paths = find_paths(model, names, {clock.calendar, time});
  first_path_ = paths.front();
  std::vector<InputTimes::File> files;
  std::optional<Calendar> calendar;
  for (const std::string& path : paths) {
    const Header header = context.inquire(path, {});
    placing_errors("file " + quote(path), [&] {
      const Variable* coordinate = check_file(path, header);
      if (coordinate == nullptr && paths.size() == 1) return;
      if (coordinate == nullptr || coordinate->dimensions[0].length == 0)
        throw Error(Code::invalid, "it has no times");
      const std::string name = text_of(coordinate->attributes, "calendar");
      const Calendar own = name.empty() ? Calendar::standard : parse_calendar(name);
      if (std::exchange(calendar, own).value_or(own) != own)
        throw Error(Code::mismatch, "its calendar is not that of ", quote(first_path_));
      std::vector<double> values(coordinate->dimensions[0].length);
      context.wait(context.prefetch(
          {path, coordinate->name}, {.decoding = {Type::f64}},
          {no_layout, std::as_writable_bytes(std::span(values)).data(), std::ssize(values)}));
      files.push_back({path, decode_times(*coordinate, values, own)});
      if (path == first_path_) return;
      peers_.together([&] {
        if (peers_.rank() == 0) compare_coordinates(path, header, true);
      });
      if (!std::ranges::all_of(coordinates_, [](const Variable* each) { return is_short_axis(*each); }))
        unchecked_.insert(path);
    });
  }
  if (!calendar) return;
  times_.emplace(rule, clock, *calendar, std::move(files)).require_no_gap(time, [&](Instant date) {
    return os::absolute_path(PathTemplate(rule.path).expand(names, calendar.value(), date, date));
  });
}

ReadTarget InputFiles::record(std::size_t number) const {
  if (!times_) return {first_path_, rule_.variable};
  const InputTimes::Record& own = times_->record(number);
  return {times_->path_of(own), rule_.variable, all_records, {{time_dimension_, own.index, 1}}};
}

std::vector<double> InputFiles::read_rows(const Variable& variable, Range rows) const {
  return read_rows(first_path_, variable, rows);
}

std::vector<double> InputFiles::read_rows(const std::string& path, const Variable& variable,
                                          Range rows) const {
  ReadTarget target{
      path, variable.name, all_records, {{variable.dimensions[0].name, rows.first, rows.count}}};
  if (timed_variables_.contains(variable.name)) target.selections.push_back({time_dimension_, 0, 1});
  return reader_.values(target, rows.count * count_cells(variable.record_shape().subspan(1)));
}

}  // namespace sluice::internal::client
