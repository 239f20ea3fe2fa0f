#include "client/streams/output/existing_files.hpp"

#include <algorithm>
#include <filesystem>

#include "protocol/platform/os/path.hpp"

namespace sluice::internal::client {
namespace {

constexpr std::string_view partial_suffix = ".partial";

}  // namespace

std::vector<ExistingFile> find_existing_files(const std::vector<FileSink*>& sinks, Instant time) {
  std::vector<ExistingFile> files;
  if (sinks.empty() || sinks.front()->windows().has_ended()) return files;
  const Timetable& timetable = sinks.front()->timetable();
  const PathTemplate& path_template = timetable.path_template();
  // One search serves all of a stream's variables.
  PathTemplate::Names any_field = sinks.front()->names();
  any_field.field.clear();
  const std::set<std::string> candidates = os::paths_matching(path_template.glob_pattern(any_field) + '*');

  for (const FileSink* sink : sinks) {
    const std::string prefix = path_template.fixed_prefix(sink->names());
    for (auto each = candidates.lower_bound(prefix); each != candidates.end() && each->starts_with(prefix);
         ++each) {
      std::string_view path = *each;
      const bool is_partial = path.ends_with(partial_suffix);
      if (is_partial) path.remove_suffix(partial_suffix.size());
      std::error_code ignored;  // A link to a file that is not there yet is in nobody's way.
      if (timetable.will_write(sink->names(), path, time) && std::filesystem::exists(*each, ignored))
        files.push_back({sink, os::absolute_path(path), is_partial});
    }
  }
  return files;
}

void refuse_existing_files(const std::vector<FileSink*>& sinks, Instant time) {
  // A group's members may run one after another, and then each finds the file of those before it.
  if (sinks.empty() || sinks.front()->is_shared()) return;
  for (const ExistingFile& file : find_existing_files(sinks, time)) {
    const Existing policy = file.sink->options().existing;
    const std::string target =
        cat(file.sink->rule().place, ": ", quote(file.path_on_disk()), " already exists");
    if (file.is_partial && policy != Existing::overwrite) {
      throw Error(
          Code::exists, target,
          ". Another run is writing it, or has crashed; then run 'sluice recover' on it, or remove it");
    }
    if (policy == Existing::refuse) {
      throw Error(
          Code::exists, target,
          ", and the stream would come to write it. Move it away, choose another path, give the stream "
          "an earlier 'end', or set 'existing' to overwrite or append");
    }
  }
}

void refuse_overlap(Context& context, const FileSink& sink, Instant time) {
  if (sink.options().existing != Existing::append || sink.is_shared() || sink.windows().has_ended()) return;
  const TimeAxis& axis = sink.time_axis();
  const Instant start = std::max(time, sink.timetable().begin());
  const auto file = WrittenFile::open(context, sink.next_path());
  const Variable* stored = file ? file->find(axis.name()) : nullptr;
  if (stored == nullptr || file->records() == 0) return;
  const std::string units = text_of(stored->attributes, "units");
  if (units.find(" since ") != std::string::npos && units != axis.units()) {
    throw Error(Code::mismatch, sink.rule().place, ": cannot append to ", quote(file->path()),
                ": its time is in ", quote(units), ", and the stream's in ", quote(axis.units()),
                "; set 'epoch' to the file's date, and 'time_units' to its unit");
  }
  if (!file->counts_time_like(axis)) return;  // The daemon names any other difference.
  const double end = file->end_of(file->records() - 1, axis);
  if (end > axis.time_at(start)) throw sink.overlap_error(end, axis.time_at(start));
}

}  // namespace sluice::internal::client
