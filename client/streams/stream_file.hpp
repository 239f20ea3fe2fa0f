#pragma once

#include "client/streams/stream_variable.hpp"
#include "protocol/time/timetable.hpp"

namespace sluice::client {

/// What one record stands for.
struct Window {
  Instant start = 0;
  Instant end = 0;
  Instant step = 0;        ///< The time of the step that has ended it.
  bool is_at_edge = true;  ///< Otherwise the run or the stream has ended first, and no instant is due.
};

/// A stream's collection, with its time coordinates, through one file after another. With {field} in its
/// path, a stream has one of these for each variable.
class StreamFile {
 public:
  /// All but the plan outlive it. The tickets of its frames and files go to `tickets`.
  StreamFile(Context& context, const StreamRule& rule, const Timetable& timetable, const Collection& fields,
             FilePlan plan, std::deque<Ticket>& tickets);

  std::vector<StreamVariable>& variables() { return variables_; }
  [[nodiscard]] const std::vector<StreamVariable>& variables() const { return variables_; }
  [[nodiscard]] const PathTemplate::Names& names() const { return names_; }
  [[nodiscard]] bool has_reductions() const { return has_reductions_; }

  /// Once it is defined.
  [[nodiscard]] Id collection() const { return collection_.value(); }

  /// Once its variables are prepared.
  void define(const FileOptions& options);
  void undefine();
  void write(const std::string& path, const Window& window);
  /// Writes a file without records that has not been written yet.
  void write_fixed(const std::string& path);
  void close();

  /// Makes sure that the file at `path` would outlive a crash, for a checkpoint, and gives its records. With
  /// `existing: append` it asks the daemon for them.
  std::int64_t secure(const std::string& path);
  /// Goes on after so many. The ticket tells whether the file has them.
  std::optional<Ticket> resume(const std::string& path, std::int64_t records);

 private:
  void define_times();
  void update_all_attributes();
  [[nodiscard]] Context::Times times_of(const Window& window) const;
  [[nodiscard]] double seconds_at(Instant instant) const;

  Context& context_;
  const StreamRule& rule_;
  const Timetable& timetable_;
  const Collection& fields_;
  std::deque<Ticket>& tickets_;
  PathTemplate::Names names_;
  std::vector<StreamVariable> variables_;
  std::string time_name_;
  bool has_records_ = false;
  bool has_reductions_ = false;
  bool has_instants_ = false;

  std::optional<Id> collection_;
  bool appends_ = false;
  bool is_shared_ = false;
  bool is_fragile_ = false;  ///< It outlives a crash only as it was last closed.
  std::vector<Attribute> attributes_;
  std::optional<std::int64_t> revision_;  ///< Of the fields' attributes that it has.
  Id time_ = 0;
  Id bounds_ = 0;
  Id instant_time_ = 0;

  std::string path_;  ///< Of the file that is open, or was last.
  bool is_open_ = false;
  std::int64_t records_ = 0;
  std::set<const StreamVariable*> written_;  ///< The fixed variables that this file has.
  std::optional<Instant> last_step_;
};

}  // namespace sluice::client
