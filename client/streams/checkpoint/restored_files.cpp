#include "client/streams/checkpoint/restored_files.hpp"

#include <algorithm>

#include "client/streams/output/existing_files.hpp"
#include "protocol/platform/os/run_mark.hpp"

namespace sluice::internal::client {
namespace {

/// The first attribute in which the stored numbers of a variable would mean something else, as in "variable
/// 'T' has units 'K' there, and 'degC' now". It is empty if there is none.
std::string difference_in_meaning(const WrittenFile& file, const FileSink& sink, const StreamMatch& match) {
  if (sink.has_records() && !file.counts_time_like(sink.time_axis()))
    return "its time has other units, or another calendar";
  for (const OutputVariable& variable : sink.variables()) {
    const Variable* stored = file.find(variable.plan().name());
    if (stored == nullptr) continue;
    const std::vector<Attribute> attributes = variable.attributes();
    std::vector<std::string> names{"units", "scale_factor", "add_offset"};
    if (!match.was_saved(variable.plan())) names.emplace_back("cell_methods");
    for (const std::string& name : names) {
      const Attribute* theirs = find_attribute(stored->attributes, name);
      const Attribute* ours = find_attribute(attributes, name);
      if (theirs == nullptr || ours == nullptr || *theirs == *ours) continue;
      return cat("variable ", quote(stored->name), " has ", name, ' ', describe_values(*theirs),
                 " there, and ", describe_values(*ours), " now");
    }
  }
  return "";
}

class Takeover {
 public:
  Takeover(Context& context, const Checkpoint& checkpoint)
      : context_(context), checkpoint_(checkpoint), saved_(checkpoint.saved()) {}

  /// Looks at the file that has the sink's latest record from before the checkpoint.
  void look_back(const StreamSet::Stream& stream, std::size_t index) {
    FileSink& sink = *stream.sinks[index];
    const StreamMatch& match = stream.match.value();
    std::optional<FileSink::LatestFile> latest;
    checkpoint_.naming_itself([&] { latest = match.latest_file(index); });
    if (!latest || latest->records == 0 || !sink.has_records()) return;
    const std::string path = sink.path_at(latest->edge);
    const bool is_continued = path == sink.next_path();
    if (is_continued && !sink.is_shared()) recover(sink, path, *latest);

    const auto file = WrittenFile::open(context_, path);
    const bool is_unchanged = file && has_saved_values(*file, *latest);
    has_own_file_ = has_own_file_ || (is_unchanged && latest->fingerprint.variables > 0);
    if (!is_continued) return sink.go_on_from(*latest);

    const std::string obstacle = match.obstacle_to_continuing(stream.plan.files[index]);
    if (!obstacle.empty() && !file && !sink.is_shared()) return;  // The changed stream begins a new file.
    if (!obstacle.empty()) {
      throw checkpoint_.mismatch("does not fit the configuration: its stream ", quote(sink.rule().name), ' ',
                                 obstacle, ", and ", quote(path), " is not complete yet. ",
                                 remedy_for_change);
    }
    if (!sink.is_shared()) require_own(sink, path, file, *latest, is_unchanged);
    if (const std::string difference = file ? difference_in_meaning(*file, sink, match) : "";
        !difference.empty())
      throw checkpoint_.mismatch("cannot continue ", quote(path), ": ", difference, ". ", remedy_for_change);
    sink.go_on_from(*latest);
    if (!sink.is_shared()) sink.keep_variables_of(file.value());
    continued_.insert(path);
  }

  /// On the first rank alone. Throws unless the stream may replace the files that it has yet to reach.
  void look_ahead(const StreamSet::Stream& stream) const {
    if (stream.sinks.front()->is_shared() || appends_anew(stream)) return;
    for (const ExistingFile& found : find_existing_files(stream.sinks, saved_.time)) {
      if (continued_.contains(found.path)) continue;
      const FileSink& sink = *found.sink;
      const auto file =
          found.is_partial ? std::nullopt : WrittenFile::open(context_, found.path, Scope::rank);
      const bool is_alike = file && difference_in_meaning(*file, sink, stream.match.value()).empty();
      const auto mark = os::run_of(found.path_on_disk());
      // A copy has no mark, and nor has any file on some file systems. Then its neighbours speak for it.
      const bool is_own = mark && saved_.version > 1
                              ? mark == saved_.run
                              : (has_own_file_ || saved_.version == 1) && (is_alike || found.is_partial);
      const std::string target = cat(sink.rule().place, ": ", quote(found.path_on_disk()), " already exists");
      if (is_own && file && has_earlier_records(*file, sink)) {
        throw Error(Code::exists, target,
                    ", with records from before the checkpoint that this stream cannot "
                    "continue. Move it away, or give the stream another path");
      }
      if (!is_own && stream.plan.options.existing != Existing::overwrite) {
        throw Error(Code::exists, target, ", and is not known to be from the run of the checkpoint ",
                    quote(checkpoint_.path()),
                    ". Move it away, choose another path, or set 'existing' to overwrite");
      }
    }
  }

  /// A stream that the checkpoint lacks adds to what it finds, as it would in a new run.
  static bool appends_anew(const StreamSet::Stream& stream) {
    return stream.match.value().saved() == nullptr && stream.plan.options.existing == Existing::append;
  }

 private:
  static constexpr std::string_view remedy_for_change =
      "Make the change when a new file begins, or give the stream another name and path";

  static bool has_saved_values(const WrittenFile& file, const FileSink::LatestFile& latest) {
    const WrittenFile::Fingerprint& saved = latest.fingerprint;
    return file.records() >= latest.records && file.fingerprint(latest.records - 1, saved.variables) == saved;
  }

  [[nodiscard]] bool has_earlier_records(const WrittenFile& file, const FileSink& sink) const {
    const TimeAxis& axis = sink.time_axis();
    if (file.records() == 0) return false;
    // The initial state is written after a checkpoint that was taken before any put.
    if (saved_.time == saved_.clock.start) return false;
    return !file.counts_time_like(axis) || file.end_of(0, axis) <= axis.time_at(saved_.time);
  }

  [[nodiscard]] Error foreign(const FileSink& sink, const std::string& path, std::string_view sign) const {
    return checkpoint_.mismatch("cannot continue ", quote(path), " for the stream ", quote(sink.rule().name),
                                ", because it is another run's file: ", sign,
                                ". Put the file of the checkpoint's run back in its place");
  }

  /// Gives a file that a crash has left its final name, unless it is marked as another run's.
  void recover(const FileSink& sink, const std::string& path, const FileSink::LatestFile& latest) const {
    context_.together([&] {
      if (context_.setup().rank != 0 || !latest.is_written_by_run) return;
      for (const std::string& each : {path, path + ".partial"}) {
        if (os::run_of(each).value_or(saved_.run) != saved_.run)
          throw foreign(sink, each, "it has that run's mark");
      }
    });
    context_.recover(path, latest.records);
  }

  void require_own(const FileSink& sink, const std::string& path, const std::optional<WrittenFile>& file,
                   const FileSink::LatestFile& latest, bool is_unchanged) const {
    if (!file) {
      throw Error(Code::io, "cannot continue ", quote(path),
                  ": it is absent or cannot be read, but the checkpoint ", quote(checkpoint_.path()),
                  " counts on its ", latest.records,
                  " records. Put it back, or give the stream another name to begin a new file");
    }
    if (file->records() < latest.records) {
      throw checkpoint_.mismatch("cannot continue ", quote(path), ": it has ", file->records(), " of the ",
                                 latest.records, " records that the checkpoint counts on");
    }
    if (latest.fingerprint.variables > 0 && !is_unchanged)
      throw foreign(sink, path, "its values are not those that the run wrote");
  }

  Context& context_;
  const Checkpoint& checkpoint_;
  const SavedRun& saved_;
  std::set<std::string> continued_;
  bool has_own_file_ = false;  ///< Some file has the values that the checkpoint remembers.
};

}  // namespace

void take_over_files(Context& context, const Checkpoint& checkpoint, StreamSet& streams) {
  Takeover takeover(context, checkpoint);
  for (const StreamSet::Stream& stream : streams.streams()) {
    for (std::size_t i = 0; i < stream.sinks.size(); ++i) takeover.look_back(stream, i);
  }
  context.together([&] {
    if (context.setup().rank != 0) return;
    for (const StreamSet::Stream& stream : streams.streams()) takeover.look_ahead(stream);
  });
  for (const StreamSet::Stream& stream : streams.streams()) {
    // Any later file is from a run that went on from here before.
    const FileOptions& options = stream.plan.options;
    const bool may_replace_any = options.existing == Existing::overwrite && options.group.empty();
    for (FileSink* sink : stream.sinks) {
      if (Takeover::appends_anew(stream)) {
        refuse_overlap(context, *sink, checkpoint.saved().time);
      } else if (!may_replace_any) {
        sink->set_existing(Existing::resume);
      }
    }
  }
}

}  // namespace sluice::internal::client
