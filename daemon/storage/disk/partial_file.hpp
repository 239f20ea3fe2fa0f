#pragma once

#include "daemon/storage/disk/open_files.hpp"
#include "daemon/storage/durability/file_transaction.hpp"
#include "daemon/storage/format/format.hpp"
#include "protocol/platform/os/watchdog.hpp"

namespace sluice::internal::daemon {

/// An output file on disk, from its opening until it gets its final name. It combines a FormatFile on the
/// whole crew with a FileTransaction on the first back.
class PartialFile final : public GroupFile, private OpenFiles::File {
 public:
  /// What all the files of a crew share.
  struct CrewSetup {
    const mpi::Communicator& crew;
    os::Watchdog& watchdog;
    Duration time_limit;  ///< The watchdog ends the daemon if one call into a file takes longer.
    OpenFiles open_files{crew};
    std::optional<bool> spans_hosts{};
  };

  PartialFile(CrewSetup& crew_setup, std::string path, Schema schema);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() override;

  /// Creates the file or opens the existing one, as Storage::open describes. It must be called first.
  void open(std::optional<std::int64_t> resumed_records);

  [[nodiscard]] std::optional<std::int64_t> inherited_records() const override { return inherited_records_; }
  [[nodiscard]] bool replaces_another() const override { return replaces_another_; }
  [[nodiscard]] std::string path() const override { return names_.final; }
  [[nodiscard]] std::string partial_path() const override { return names_.partial(); }
  void update_attributes(const Schema& schema) override;
  void begin(std::int64_t record) override;
  [[nodiscard]] ByteOrder fastest_order() const override {
    return file_ ? file_->fastest_order() : ByteOrder::host;
  }
  void write(std::span<const Write> batch) override;
  void read(const Write& where, std::byte* out) override;
  void confirm_records(std::int64_t records) override;
  void reject() override;
  void publish() override;
  void discard() override;

  [[nodiscard]] const Schema& header() const override { return schema_; }
  void confirm(std::int32_t member, const MemberProgress& progress) override;
  void extend(const Schema& wanted, const std::function<void(const Writer&)>& fill) override;
  std::unique_ptr<DeferredWrites> defer_writes() override;
  std::unique_ptr<ParkedFile> park() override;

  /// Returns the relative error with which the file may round a value of this variable.
  [[nodiscard]] double rounding_of(std::int32_t variable) const;

 private:
  class Parked;

  void suspend() override;
  /// Opens the file again if it was suspended. Every use of the file begins with this.
  void activate();
  [[nodiscard]] std::unique_ptr<FormatFile> create_draft(Schema header) const;
  [[nodiscard]] std::unique_ptr<FormatFile> copy_to_draft(const Schema& wanted, std::int64_t records);
  void use_file(std::unique_ptr<FormatFile> file);
  void reopen();
  void drop_failed_writes();
  void require_ownership();
  void close(std::int64_t records);
  [[nodiscard]] os::Watchdog::Guard watch(std::string_view activity, std::int64_t size_bytes = 0) const;
  [[nodiscard]] FormatFile& file() const;
  [[nodiscard]] std::string contents() const;
  [[nodiscard]] bool is_shared() const { return !schema_.options.group.empty(); }
  [[nodiscard]] bool is_netcdf4() const { return file().schema().options.format == Format::netcdf4; }
  template <class Step>
  void on_first_back(const Step& step);
  void use_header(Schema header);
  void open_existing(std::optional<std::int64_t> resumed_records);
  void add_filled_variables(const Schema& header);
  void grow_header(const Schema& header, const std::function<void(const Writer&)>& fill);
  void rewrite_header(const Schema& wanted);
  void rewrite_copy(const Schema& wanted, const std::function<void(const Writer&)>& fill);

  CrewSetup& crew_setup_;
  const mpi::Communicator& crew_;
  std::string path_;
  Schema schema_;
  std::vector<Hint> hints_;
  OutputNames names_;
  std::shared_ptr<FileTransaction> transaction_;  ///< Only the first back has it.
  std::unique_ptr<FormatFile> file_;
  std::vector<std::int32_t> positions_;  ///< The position in the file of each of the schema's variables.
  std::optional<std::int64_t> inherited_records_;
  bool replaces_another_ = false;
  std::int64_t records_ = 0;
  /// The number of records begun in a group's file, where other members' frames may be open.
  std::int64_t begun_records_ = 0;
  bool is_suspended_ = false;
  std::optional<Failure> suspension_failure_;
  OpenFileMemory memory_;
  std::int64_t frames_since_opening_ = 0;
  bool has_unsynced_writes_ = false;
};

}  // namespace sluice::internal::daemon
