#pragma once

#include <map>
#include <set>

#include "daemon/back/write/fixed_writes.hpp"
#include "daemon/core/files/storage.hpp"
#include "protocol/wire/messages.hpp"

namespace sluice::internal::daemon {

/// Writes one collection at one back. It decides which file and record a frame goes to, and what is filled
/// when something is missing or fails. Every back of the crew decides the same, because all see the same jobs
/// and the same errors.
class Output {
 public:
  /// Opens a file, like Storage::open.
  using Opener = std::function<std::unique_ptr<OutputFile>(const std::string&, const Schema&,
                                                           std::optional<std::int64_t>)>;

  Output(Opener opener, CrewPosition crew_position)
      : opener_(std::move(opener)), crew_position_(crew_position) {}

  [[nodiscard]] const Schema& schema() const { return *schema_; }

  /// The part of a file that can be read while the file is being written.
  struct Committed {
    std::string partial_path;
    std::int64_t records = 0;
  };
  /// Returns nothing unless this collection is writing `path`, and has a complete frame in it.
  [[nodiscard]] std::optional<Committed> committed(const std::string& path) const;

  /// Starts a frame. A failure here or in a round is kept until the frame's commit reports it.
  void begin(const Begin& begin);
  /// Calls `write_batches`, unless the frame has failed.
  void round(const Round& round, const std::function<void(const RoundTarget&)>& write_batches);
  /// Ends the frame, and returns its failure if it has one. `failed` is a failure on the clients' side.
  std::optional<Failure> commit(const std::optional<Failure>& failed, bool discard);
  /// Closes the file, after discarding any open frame. It closes nothing if there is no file.
  std::optional<Failure> close();

 private:
  struct Frame {
    std::vector<TimeValues> time_values{};
    std::optional<std::int64_t> record{};
    bool has_begun_in_file = false;
    /// The variables that the frame has put.
    std::set<std::int32_t> put{};
    /// The unwritten parts of the variables that were put only in hyperslabs.
    std::map<std::int32_t, std::vector<Hyperslab>> gaps{};
    std::unique_ptr<FixedWrites> fixed_writes{};
  };
  struct File {
    std::unique_ptr<OutputFile> file;
    std::shared_ptr<const Schema> schema;  ///< The schema that the file's header has.
    std::int64_t records = 0;              ///< The number of complete records.
    std::int64_t next_record = 0;
    /// The file has been confirmed, so its fixed variables hold values or fill.
    bool is_confirmed = false;
    std::set<std::int32_t> has_values{};  ///< The fixed variables that were acknowledged.
    bool has_committed_frame = false;
    bool has_good_frame = false;
    /// It is set if part of the file holds neither acknowledged values nor fill.
    std::optional<Failure> damage{};
    /// It is set if the run repeats times that the file has, or has other coordinates. The file then takes no
    /// more frames.
    std::optional<Failure> refusal{};
  };

  void open(std::optional<std::int64_t> resumed_records);
  void fill_skipped_records(File& file, std::int64_t record);
  void begin_in_file(File& file, Frame& frame, std::int64_t wanted);
  void note_put(Frame& frame, std::int32_t variable, const std::optional<Hyperslab>& within) const;
  static void confirm_records(File& file, std::optional<std::int64_t> record);
  void check_appended_time(File& file, const Frame& frame) const;
  static void write_fixed(File& file, FixedWrites& writes);
  void complete(File& file, const Frame& frame);
  void write_time_values(File& file, const Frame& frame) const;
  void undo(File& file, const Frame& frame, bool discard);
  template <class Predicate>
  void fill(File& file, std::int64_t record, const Predicate& wanted);
  /// Returns the failure with the file's path and the record in front.
  [[nodiscard]] Failure with_location(const Failure& failure, std::optional<std::int64_t> record) const;

  Opener opener_;
  CrewPosition crew_position_;
  std::shared_ptr<const Schema> schema_;
  std::string path_;
  std::optional<File> file_;
  std::int64_t missed_frames_ = 0;
  std::optional<Failure> resume_failure_;  ///< Why the file could not be continued after a checkpoint.
  std::optional<Frame> frame_;
  std::optional<Failure> failure_;        ///< The failure since the last commit or close.
  std::optional<Failure> first_failure_;  ///< The first failure among this file's frames.
};

}  // namespace sluice::internal::daemon
