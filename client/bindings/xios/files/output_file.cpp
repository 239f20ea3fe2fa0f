#include "client/bindings/xios/files/output_file.hpp"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <iomanip>

#include "client/bindings/xios/files/file_names.hpp"
#include "protocol/platform/os/identity.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::xios {
namespace {

std::vector<const TimeFilter*> filters_of(const std::vector<FileField>& fields) {
  std::vector<const TimeFilter*> filters;
  for (const FileField& each : fields) filters.push_back(each.filter);
  return filters;
}

/// Collective. Gives every rank the text that rank 0 has.
std::string from_first_rank(const Peers& peers, const std::string& text) {
  return decode<std::string>(peers.broadcast(encode(text), 0));
}

std::string time_stamp(const std::string& format) {
  const std::time_t seconds = std::time(nullptr);
  std::tm parts{};
  return cat(std::put_time(gmtime_r(&seconds, &parts), format.c_str()));
}

std::string random_uuid() {
  const std::string hex = os::random_hex(16);
  return cat(hex.substr(0, 8), '-', hex.substr(8, 4), "-4", hex.substr(13, 3), "-8", hex.substr(17, 3), '-',
             hex.substr(20, 12));
}

}  // namespace

OutputFile::OutputFile(FileEnvironment& environment, EnabledFile file, const std::string& name,
                       const std::vector<FileField>& fields)
    : environment_(environment),
      calendar_(environment.clock.calendar),
      file_(std::move(file)),
      every_(file_.element->required<TimeSpan>("output_freq")),
      definition_(environment.context, *file_.element, name),
      times_(*file_.element, calendar_, filters_of(fields)),
      split_start_(calendar_.start()) {
  const Element& element = *file_.element;
  if (file_.split && start_of_part(1) <= split_start_) throw element.error("its split_freq must be above 0");
  integer_within(element, "record_offset", 0, 0);
  std::vector<const Grid*> grids;
  for (const FileField& each : fields) grids.push_back(each.values.grid);
  definition_.define_dimension({bounds_dimension, 2});
  GridVariables grid_variables(environment, definition_, element, grids);
  std::map<const Grid*, GridInFile> described;
  for (const Grid* grid : grids) {
    if (!described.contains(grid)) described[grid] = grid_variables.describe(*grid);
  }
  definition_.define_dimension(times_.dimension());
  std::vector<std::vector<std::string>> times;
  for (const FileField& each : fields) times.push_back(times_.define_for(*each.filter, definition_));
  for (const FileField& each : fields) {
    inputs_.push_back({{environment, definition_, file_, each, described.at(each.values.grid),
                        times_.dimension(), times[inputs_.size()]}});
    each.filter->connect(*this, inputs_.size() - 1);
    if (!each.filter->is_once()) ++fields_with_records_;
  }
  set_global_attributes();
  if (file_.split && element.flag("append") && times_.has_times()) continue_split();
  if (file_.split && path_of_part(0) == path_of_part(1))
    throw element.error("its first two files would both be ", quote(path_of_part(0)),
                        "; give it a finer 'split_freq_format'");
}

Instant OutputFile::end_of_window(std::int64_t window) const {
  return calendar_.after_start(every_ * static_cast<double>(window));
}

Instant OutputFile::start_of_part(std::int64_t part) const {
  if (!file_.split) return part == 0 ? split_start_ : std::numeric_limits<Instant>::max();
  return calendar_.add(split_start_, *file_.split * static_cast<double>(part));
}

std::string OutputFile::path_of_part(std::int64_t part) const {
  return path_of(file_, calendar_, start_of_part(part), start_of_part(part + 1));
}

/// Collective. It is empty if the file cannot be read.
std::vector<double> OutputFile::existing_times(const std::string& path) const {
  client::Context& context = environment_.context;
  const std::string name = times_.first_time(0, 0).first;
  std::vector<double> times;
  attempt([&] {
    const Header header = context.inquire(path, {.refresh = true});
    const Variable* variable = header.find(name);
    if (variable == nullptr || variable->dimensions.size() != 1 || variable->dimensions[0].length == 0)
      return;
    std::vector<double> values(variable->dimensions[0].length);
    context.wait(
        context.prefetch({path, name}, {.decoding = {Type::f64}},
                         {no_layout, std::as_writable_bytes(std::span(values)).data(), std::ssize(values)}));
    times = std::move(values);
  });
  context.throw_if_failed();
  return times;
}

/// If an earlier run has begun a file whose span holds this run's start, the split goes on from that file.
void OutputFile::continue_split() {
  const Peers& peers = environment_.grids.peers();
  std::map<std::string, std::vector<Instant>> candidates;
  for (std::int64_t window = 0; calendar_.add(end_of_window(window), *file_.split) > calendar_.start();
       --window) {
    const Instant start = end_of_window(window);
    candidates[path_of(file_, calendar_, start, calendar_.add(start, *file_.split))].push_back(window);
  }
  std::vector<std::string> existing;
  for (const auto& [path, windows] : candidates) {
    std::error_code ignored;
    if (peers.rank() == 0 && std::filesystem::exists(path, ignored)) existing.push_back(path);
  }
  for (const std::string& path : decode<std::vector<std::string>>(peers.broadcast(encode(existing), 0))) {
    const std::vector<double> times = existing_times(path);
    for (const std::int64_t window : candidates[path]) {
      if (!times.empty() &&
          times.front() == times_.first_time(end_of_window(window), end_of_window(window + 1)).second)
        split_start_ = end_of_window(window);
    }
  }
}

void OutputFile::set_global_attributes() {
  const Element& element = *file_.element;
  const Peers& peers = environment_.grids.peers();
  const std::string description = element.text("description").value_or("Created by Sluice");
  AttributeList list;
  list.text("name", file_.name).text("description", description).text("title", description);
  list.text(
      "Conventions",
      element.text("convention_str").value_or(element.text("convention") == "UGRID" ? "UGRID" : "CF-1.6"));
  list.text(element.text("time_stamp_name").value_or("timeStamp"),
            from_first_rank(peers,
                            time_stamp(element.text("time_stamp_format").value_or("%Y-%b-%d %H:%M:%S GMT"))));
  list.text(element.text("uuid_name").value_or("uuid"),
            from_first_rank(
                peers, replace_all(element.text("uuid_format").value_or("%uuid%"), "%uuid%", random_uuid())));
  for (const Element* each : element.members("variable")) {
    const std::string target = file_.is_series ? each->text("ts_target").value_or("file") : "file";
    if (target == "file" || target == "both") list.variable(*each);
  }
  definition_.set_attributes(list);
}

void OutputFile::open(std::int64_t window) {
  while (window > 0 && start_of_part(part_ + 1) < end_of_window(window)) ++part_;
  path_ = path_of_part(part_);
  if (!used_paths_.empty()) set_global_attributes();
  if (!used_paths_.insert(path_).second)
    throw file_.element->error("it would write ", quote(path_),
                               " a second time; give it a finer 'split_freq_format'");
  next_record_ = used_paths_.size() == 1 ? file_.element->integer("record_offset").value_or(0) : 0;
  if (file_.element->flag("append") && times_.has_times()) {
    const std::int64_t first = std::max<std::int64_t>(window, 1);
    const double time = times_.first_time(end_of_window(first - 1), end_of_window(first)).second;
    const std::vector<double> times = existing_times(path_);
    // A time that the file has already is written again, as after a restart from an earlier state.
    if (!times.empty())
      next_record_ = std::ranges::find_if(times, [&](double each) { return each >= time && each < 1e36; }) -
                     times.begin();
  }
  for (Input& input : inputs_) input.is_in_file = false;
}

bool OutputFile::can_begin_early(std::int64_t window) const {
  const auto is_ready = [&](const Input& each) {
    return each.filter().is_once() || each.filter().has_reached_end_of(window);
  };
  return window > 0 && environment_.puts_at_once && !open_window_ &&
         first_kept_window().value_or(window) >= window && std::ranges::all_of(inputs_, is_ready);
}

void OutputFile::begin(std::int64_t window) {
  client::Context& context = environment_.context;
  if (window > 0 && start_of_part(part_ + 1) < end_of_window(window)) close();
  const bool is_first_frame = path_.empty();
  if (is_first_frame) open(window);
  context.begin(definition_.collection(), path_,
                window > 0 ? next_record_ : (fields_with_records_ > 0 ? no_record : next_record));
  if (is_first_frame) definition_.put_coordinates();
  if (window > 0) times_.put(context, end_of_window(window - 1), end_of_window(window), next_record_++);
  open_window_ = window;
}

void OutputFile::write(std::int64_t window, bool is_last) {
  client::Context& context = environment_.context;
  if (!open_window_) begin(window);
  for (Input& input : inputs_) {
    const bool is_once = input.filter().is_once();
    const auto record = input.records.find(is_once ? 0 : window);
    if (std::exchange(input.is_in_frame, false)) {
      input.is_in_file = input.is_written = true;
    } else if (record != input.records.end() && !(is_once && input.is_in_file)) {
      input.variable.put(context, record->second);
      input.is_in_file = input.is_written = true;
      if (is_once && file_.split) continue;  // Every file of the split gets it.
      if (!is_once) input.spare = std::move(record->second);
      input.records.erase(record);
    } else if (is_last && !is_once && input.is_written && definition_.is_classic() &&
               !input.variable.has_default_value()) {
      environment_.warn(cat(input.variable.field().element->place(),
                            ": the run has ended before its last window in ", quote(path_),
                            ". As with XIOS, that record has zeros, since the field has no default_value"));
      input.variable.put(context, input.variable.zeros());
    }
  }
  arrivals_.erase(window);
  open_window_.reset();
  has_committed_ = true;
  environment_.tickets.push_back(context.commit(definition_.collection()));
  if (window > 0 && start_of_part(part_ + 1) < end_of_window(window + 1)) close();
}

void OutputFile::close() {
  if (!std::exchange(path_, {}).empty())
    environment_.tickets.push_back(environment_.context.close_file(definition_.collection()));
}

std::optional<std::int64_t> OutputFile::first_kept_window() const {
  const auto first = arrivals_.upper_bound(0);
  return first != arrivals_.end() ? std::optional(first->first) : std::nullopt;
}

void OutputFile::take(std::size_t input, const Sample& sample) {
  Input& own = inputs_[input];
  const std::int64_t window = own.filter().window();
  if (can_begin_early(window)) begin(window);
  if (open_window_ == window) {
    own.variable.put(environment_.context, sample, own.spare);
    own.is_in_frame = true;
  } else {
    own.variable.convert(sample, own.records[window] = std::move(own.spare));
  }
  const std::size_t count = ++arrivals_[window];
  if (fields_with_records_ == 0 && count == inputs_.size()) {
    write(0);
    close();
  } else if (!is_ending_windows_ && count == fields_with_records_ && first_kept_window() == window) {
    write(window);
  }
}

/// Stops waiting for the fields that can no longer end a window, or that the model seems never to send.
void OutputFile::end_step() {
  const Instant now = environment_.clock.now;
  while (const auto window = first_kept_window()) {
    const auto is_awaited = [&](const Input& each) {
      const TimeFilter& filter = each.filter();
      if (filter.is_once() || filter.window() > *window) return false;
      const bool is_never_sent = !filter.has_had_values() && has_committed_;
      return is_never_sent ? now <= filter.threshold(*window) || now < end_of_window(*window)
                           : now < filter.threshold(*window + 1);
    };
    if (std::ranges::any_of(inputs_, is_awaited)) return;
    is_ending_windows_ = true;
    for (const Input& each : inputs_) each.filter().end_windows_to(*window);
    is_ending_windows_ = false;
    write(first_kept_window().value());
  }
}

void OutputFile::finish() {
  while (const auto window = first_kept_window()) write(*window, true);
  const auto is_unwritten = [](const Input& each) { return !each.records.empty() && !each.is_in_file; };
  // If the last file of a split has been closed, a field that was sent later begins the next.
  if (std::ranges::any_of(inputs_, is_unwritten)) {
    if (path_.empty() && !used_paths_.empty()) ++part_;
    write(0);
  }
  close();
  std::vector<std::string> unsent;
  for (const Input& each : inputs_) {
    if (!each.filter().has_had_values()) unsent.push_back(each.variable.field().element->output_name());
  }
  if (used_paths_.empty() && environment_.clock.step == 0)
    environment_.warn(cat(file_.element->place(),
                          ": it was not written, since the model has not called xios_update_calendar"));
  if (!unsent.empty() && !used_paths_.empty())
    environment_.warn(cat(file_.element->place(), ": it has only missing values for ", some_of(unsent),
                          ", since the model has sent none when they were due"));
}

}  // namespace sluice::internal::xios
