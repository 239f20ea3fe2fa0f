#pragma once

#include <memory>
#include <set>
#include <span>

#include "daemon/core/files/group_header.hpp"
#include "daemon/core/files/shared_values.hpp"
#include "protocol/base/byte_order.hpp"
#include "protocol/model/reading.hpp"

namespace sluice::internal::daemon {
/// The values of consecutive elements of one record.
struct Write {
  std::int32_t variable = 0;  ///< The variable's position in the schema.
  std::int64_t record = 0;    ///< It is ignored for a fixed variable.
  Range range;
  const std::byte* data = nullptr;
  /// If it is set, `range` counts only the elements of this part of the record.
  const Hyperslab* within = nullptr;
  /// The values may be swapped only if the file's `fastest_order` says so.
  ByteOrder order = ByteOrder::host;
};

/// Makes this back's share of one collective write. The share may be empty.
using Writer = std::function<void(std::span<const Write>)>;

/// Where and how the batches of one round are written.
struct RoundTarget {
  Writer write;
  std::int64_t record = 0;
  ByteOrder order = ByteOrder::host;
};

/// Holds one back's writes to a file until it is known whether they should be made. All calls but `add` are
/// collective.
class DeferredWrites {
 public:
  DeferredWrites() = default;
  DeferredWrites(const DeferredWrites&) = delete;
  DeferredWrites& operator=(const DeferredWrites&) = delete;
  virtual ~DeferredWrites() = default;

  /// Stores a batch. Every back must add the same number of batches. If storing fails, the other calls throw.
  virtual void add(std::span<const Write> batch) = 0;
  /// Makes the stored writes to a variable.
  virtual void replay(std::int32_t variable) = 0;
  /// Compares the stored writes with what the file holds.
  virtual Comparison compare(std::int32_t variable, Tolerance tolerance) = 0;
  /// Makes the stored writes only where the file holds fill.
  virtual void merge(std::int32_t variable) = 0;
  /// Gathers what all backs have stored for one record of a variable. The variable may have at most one
  /// further dimension, which must be short.
  virtual Bytes values(std::int32_t variable) = 0;
};

/// A file that a crew is writing. Every call is collective over the crew. A call that fails throws the same
/// Error on all backs, so that they stay in step. A file that is destroyed without `publish` or `discard`
/// keeps its .partial name.
class OutputFile {
 public:
  OutputFile() = default;
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  virtual ~OutputFile() = default;

  /// Returns the number of records that the file had when it was opened, if it is being appended to.
  [[nodiscard]] virtual std::optional<std::int64_t> inherited_records() const = 0;
  /// Whether publishing would destroy an older file.
  [[nodiscard]] virtual bool replaces_another() const = 0;

  /// Returns the file's final name, in the form that `Storage::probe` gives.
  [[nodiscard]] virtual std::string path() const = 0;
  [[nodiscard]] virtual std::string partial_path() const = 0;

  /// Rewrites the attributes. `schema` may differ from the file's schema only in attributes.
  virtual void update_attributes(const Schema& schema) = 0;
  /// Reserves the space for `record`. If that record was confirmed before, it no longer counts as confirmed.
  virtual void begin(std::int64_t record) = 0;
  /// Returns the byte order in which `write` takes values without copying them. This is not collective.
  [[nodiscard]] virtual ByteOrder fastest_order() const { return ByteOrder::host; }
  /// Writes this back's share of a batch, which may be empty.
  virtual void write(std::span<const Write> batch) = 0;
  /// Reads what the file holds in the range that `where` describes, which may be empty.
  virtual void read(const Write& where, std::byte* out) = 0;
  /// Returns an empty store of writes to this file. It is null for a member's part of a group's file, which
  /// defers writes by itself.
  virtual std::unique_ptr<DeferredWrites> defer_writes() { return nullptr; }
  /// Declares that what has been written to these variables is real values, which are to be kept.
  virtual void accept(const std::set<std::int32_t>& /*variables*/) {}
  /// Declares that the frame has failed. What it has written is about to be overwritten with fill.
  virtual void reject() {}
  /// Confirms the fixed variables and the first `records` records. From now on they survive a crash of the
  /// daemon.
  virtual void confirm_records(std::int64_t records) = 0;
  /// Closes the file with the records that were confirmed, and gives it its final name.
  virtual void publish() = 0;
  /// Closes the file and removes it.
  virtual void discard() = 0;
};

class GroupFile;

/// A group's file that is closed for now, under its .partial name. No other writer can take the file while
/// this object exists.
class ParkedFile {
 public:
  ParkedFile() = default;
  ParkedFile(const ParkedFile&) = delete;
  ParkedFile& operator=(const ParkedFile&) = delete;
  virtual ~ParkedFile() = default;

  virtual std::unique_ptr<GroupFile> reopen() = 0;
};

/// A group's file. Its `confirm_records` confirms only the common variables, and its schema is its header.
class GroupFile : public OutputFile {
 public:
  [[nodiscard]] virtual const Schema& header() const = 0;
  /// Confirms how far one member's part has been written.
  virtual void confirm(std::int32_t member, const MemberProgress& progress) = 0;
  /// Adds the dimensions and variables that `wanted` has at its end. They appear in the file once `fill` has
  /// written them.
  virtual void extend(const Schema& wanted, const std::function<void(const Writer&)>& fill) = 0;
  /// Closes the file until it is needed again.
  virtual std::unique_ptr<ParkedFile> park() = 0;
};

/// A file that a crew is reading. Only `read` and its destruction are collective.
class InputFile {
 public:
  InputFile() = default;
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  virtual ~InputFile() = default;

  [[nodiscard]] virtual const Header& header() const = 0;
  /// Completes the header with the length of this variable's strings, or of every variable's if none is
  /// given. To do so it reads the strings.
  virtual void measure_strings(const std::optional<std::string>& /*variable*/) {}
  /// Reads this back's `range` of the elements of `within`. The values are as stored, but in the host's byte
  /// order. The range may be empty.
  virtual void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) = 0;
  /// Frees this file's buffers, because another file is read next.
  virtual void release_buffers() {}
};

/// Identifies a file, and changes whenever the file does.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t size_bytes = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;  ///< Renaming the file or setting its times back also changes this.
  auto operator<=>(const FileStamp&) const = default;

  [[nodiscard]] bool is_same_file(const FileStamp& other) const {
    return device == other.device && inode == other.inode;
  }
};

/// What is known about a path without opening it as netCDF.
struct FileProbe {
  std::string path;  ///< Symbolic links are resolved.
  /// It is absent if there is no such file.
  std::optional<FileStamp> stamp;
  /// The file was written so recently that another write might not change the stamp.
  bool is_fresh = false;
};

/// The state of a file that a read refers to.
struct FileVersion {
  FileStamp stamp;
  /// If the stamp cannot be trusted, this is unique to the read, so that it shares no cached data with
  /// others.
  std::int64_t nonce = 0;
  /// For a file that the context is writing, this is the number of complete records.
  std::optional<std::int64_t> records{};
  auto operator<=>(const FileVersion&) const = default;
};

/// Opens files for a crew. Calls are collective unless they say otherwise.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  /// Opens an output file. With `resumed_records` the file must exist, even if only as a crash left it, and
  /// it is cut to that many records. If the schema then has no variables, a crashed file only gets its final
  /// name, and the result is null.
  virtual std::unique_ptr<OutputFile> open(const std::string& path, const Schema& schema,
                                           std::optional<std::int64_t> resumed_records) = 0;
  /// Opens a group's file. An existing file that is continued keeps its own header, and must have the same
  /// members.
  virtual std::unique_ptr<GroupFile> open_shared(const std::string& path, const Schema& header) = 0;
  /// Sets how much memory the open output files may take from now on. This call is not collective.
  virtual void limit_open_files(std::int64_t /*size_bytes*/) {}
  virtual FileProbe probe(const std::string& path) = 0;
  /// Opens an input file. With `records`, the file is still being written, and is read as if it had that many
  /// records.
  virtual std::unique_ptr<InputFile> open_input(const std::string& path,
                                                std::optional<std::int64_t> records) = 0;
};

/// A back's index in its crew, and the size of the crew.
struct CrewPosition {
  std::int64_t index = 0;
  std::int64_t crew_size = 1;
};

/// Writes the fill value over one record of each of `variables`, or over the part `within` it. The backs of
/// the crew share the work.
void write_fill(const Schema& schema, const std::vector<std::int32_t>& variables, std::int64_t record,
                CrewPosition position, const Writer& write,
                const std::optional<Hyperslab>& within = std::nullopt);

}  // namespace sluice::internal::daemon
