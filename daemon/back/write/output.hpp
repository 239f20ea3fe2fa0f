#pragma once

#include <map>
#include <set>

#include "daemon/core/files/storage.hpp"
#include "protocol/wire/messages.hpp"

namespace sluice::internal::daemon {

/// One collection at one back: which file and record a frame goes to, and what is filled when something is
/// missing or fails. Every back of the crew decides alike, since all see the same jobs and the same errors.
class Output {
 public:
  /// As Storage::open.
  using Opener = std::function<std::unique_ptr<OutputFile>(const std::string&, const Schema&,
                                                           std::optional<std::int64_t>)>;

  Output(Opener opener, CrewPosition crew_position)
      : opener_(std::move(opener)), crew_position_(crew_position) {}

  [[nodiscard]] const Schema& schema() const { return *schema_; }

  /// What can be read of a file that is being written.
  struct Committed {
    std::string partial_path;
    std::int64_t records = 0;
  };
  /// Nothing unless this collection is writing `path`, and has a whole frame in it.
  [[nodiscard]] std::optional<Committed> committed(const std::string& path) const;

  /// A failure here or in a round is kept for the frame's commit.
  void begin(const Begin& begin);
  /// `write_batches` gets the file and the record, unless the frame has failed.
  void round(const Round& round, const std::function<void(OutputFile&, std::int64_t)>& write_batches);
  /// `failed` is a failure on the clients' side.
  std::optional<Failure> commit(const std::optional<Failure>& failed, bool discard);
  /// Discards an open frame first. Does nothing if there is no file.
  std::optional<Failure> close();

 private:
  struct Frame {
    std::vector<TimeCoordinate> time_coordinates{};
    std::optional<std::int64_t> record{};
    bool has_begun_in_file = false;
    std::set<std::int32_t> put{};
    std::map<std::int32_t, std::vector<Hyperslab>> gaps{};  ///< Of those that were put in hyperslabs alone.
  };
  struct File {
    std::unique_ptr<OutputFile> file;
    std::shared_ptr<const Schema> schema;  ///< As its header has it.
    std::int64_t records = 0;              ///< Those that are whole.
    std::int64_t next_record = 0;
    bool is_confirmed = false;            ///< Its fixed variables hold values or fill.
    std::set<std::int32_t> has_values{};  ///< The fixed variables that were acknowledged.
    bool has_committed_frame = false;
    bool has_good_frame = false;
    std::optional<Failure> damage{};   ///< Part of it is neither what was acknowledged nor fill.
    std::optional<Failure> refusal{};  ///< The run repeats times that the file has, so it takes no frame.
  };

  void open(std::optional<std::int64_t> resumed_records);
  void begin_in_file(File& file, Frame& frame, std::int64_t wanted);
  void note_put(Frame& frame, std::int32_t variable, const std::optional<Hyperslab>& within) const;
  static void confirm_records(File& file, std::optional<std::int64_t> record);
  void check_appended_time(File& file, const Frame& frame) const;
  void complete(File& file, const Frame& frame);
  void write_time_coordinates(File& file, const Frame& frame) const;
  void undo(File& file, const Frame& frame, bool discard);
  template <class Predicate>
  void fill(File& file, std::int64_t record, const Predicate& wanted);
  [[nodiscard]] Failure with_location(const Failure& failure, std::optional<std::int64_t> record) const;

  Opener opener_;
  CrewPosition crew_position_;
  std::shared_ptr<const Schema> schema_;
  std::string path_;
  std::optional<File> file_;
  std::int64_t missed_frames_ = 0;
  std::optional<Frame> frame_;
  std::optional<Failure> failure_;        ///< Since the last commit or close.
  std::optional<Failure> first_failure_;  ///< Of this file's frames.
};

}  // namespace sluice::internal::daemon
