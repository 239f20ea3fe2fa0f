#pragma once

#include <memory>
#include <set>
#include <span>

#include "daemon/core/files/group_header.hpp"
#include "daemon/core/files/shared_values.hpp"
#include "protocol/model/reading.hpp"

namespace sluice::internal::daemon {
/// Values in this machine's byte order, for consecutive elements of one record.
struct Write {
  std::int32_t variable = 0;  ///< Its position in the schema.
  std::int64_t record = 0;    ///< Ignored for a fixed variable.
  Range range;
  const std::byte* data = nullptr;
  const Hyperslab* within = nullptr;  ///< If the range counts the elements of this part of the record alone.
};

/// Takes this back's share of one collective write, which may be empty.
using Writer = std::function<void(std::span<const Write>)>;

/// A file that a crew is writing. Every call is collective over the crew, and one that fails throws the same
/// Error on all its backs, so that they stay in step. A file dropped without `publish` or `discard` keeps its
/// .partial name.
class OutputFile {
 public:
  OutputFile() = default;
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  virtual ~OutputFile() = default;

  /// How many records it had, if we are appending to it.
  [[nodiscard]] virtual std::optional<std::int64_t> inherited_records() const = 0;
  /// Whether publishing would destroy an older file.
  [[nodiscard]] virtual bool replaces_another() const = 0;

  /// Its final name, as `Storage::look` gives it.
  [[nodiscard]] virtual std::string path() const = 0;
  [[nodiscard]] virtual std::string partial_path() const = 0;

  /// `schema` differs from the file's in attributes at most.
  virtual void update_attributes(const Schema& schema) = 0;
  /// Reserves the space for `record`. If that is a whole record already, it is no longer vouched for.
  virtual void begin(std::int64_t record) = 0;
  /// This back's share, which may be empty.
  virtual void write(std::span<const Write> batch) = 0;
  /// What the file has in the place of this back's write, which may be empty.
  virtual void read(const Write& where, std::byte* out) = 0;
  /// What has been written of these variables is values, and is there to stay.
  virtual void accept(const std::set<std::int32_t>& /*variables*/) {}
  /// The frame has failed, and what it has written is about to be filled.
  virtual void reject() {}
  /// Vouches for the fixed variables and the first `records` records: from now on they outlive the daemon.
  virtual void confirm_records(std::int64_t records) = 0;
  /// Closes it with what was settled, and gives it its final name.
  virtual void publish() = 0;
  virtual void discard() = 0;
};

/// Holds one back's writes to a file until it is known whether they count.
class Spool {
 public:
  Spool() = default;
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  virtual ~Spool() = default;

  /// Local, but every back adds equally many batches. If it fails, so do the other calls.
  virtual void add(std::span<const Write> batch) = 0;
  /// The others are collective. This makes the writes to a variable.
  virtual void replay(std::int32_t variable) = 0;
  /// How they stand to what the file has.
  virtual Comparison compare(std::int32_t variable) = 0;
  /// Makes them only where the file has fill.
  virtual void merge(std::int32_t variable) = 0;
  /// What all backs have for one record of a variable with at most one further dimension, and a short one.
  virtual Bytes values(std::int32_t variable) = 0;
};

class GroupFile;

/// A group's file that is closed under its .partial name. Other writers stay away for as long as this lives.
class ParkedFile {
 public:
  ParkedFile() = default;
  ParkedFile(const ParkedFile&) = delete;
  ParkedFile& operator=(const ParkedFile&) = delete;
  virtual ~ParkedFile() = default;

  virtual std::unique_ptr<GroupFile> reopen() = 0;
};

/// A group's file. Its `settle` vouches for the common variables alone, and its schema is its header.
class GroupFile : public OutputFile {
 public:
  [[nodiscard]] virtual const Schema& header() const = 0;
  virtual void confirm(std::int32_t member, const MemberProgress& progress) = 0;
  /// `wanted` has further dimensions or variables at its end. They appear once `fill` has written them.
  virtual void extend(const Schema& wanted, const std::function<void(const Writer&)>& fill) = 0;
  virtual std::unique_ptr<Spool> spool() = 0;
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
  /// Completes the header with the length of this variable's strings, or of every variable's. That reads
  /// them.
  virtual void measure_strings(const std::optional<std::string>& /*variable*/) {}
  /// This back's `range` of the elements of `within`, as they are stored but in this machine's byte order.
  /// The range may be empty.
  virtual void read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) = 0;
  /// Another file is read next, so this one should let go of its buffers.
  virtual void release_buffers() {}
};

/// Tells one state of one file from any other.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t size_bytes = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;  ///< Also by renaming it, or by setting its times back.
  auto operator<=>(const FileStamp&) const = default;

  [[nodiscard]] bool is_same_file(const FileStamp& other) const {
    return device == other.device && inode == other.inode;
  }
};

struct FileProbe {
  std::string path;  ///< With symbolic links resolved.
  std::optional<FileStamp> stamp;
  bool is_fresh = false;  ///< It was written so lately that another write might leave the stamp as it is.
};

/// The state of a file that a read is about.
struct FileVersion {
  FileStamp stamp;
  /// Where the stamp cannot be trusted, this is unique to the read, which then shares nothing with others.
  std::int64_t nonce = 0;
  std::optional<std::int64_t> records{};  ///< Of a file that the context is writing: those that are whole.
  auto operator<=>(const FileVersion&) const = default;
};

/// All calls are collective, like the files'.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  /// With `resumed_records` the file must exist, if only as a crash left it, and is cut to so many. If the
  /// schema then has no variables, a crashed file is only given its final name, and the result is null.
  virtual std::unique_ptr<OutputFile> open(const std::string& path, const Schema& schema,
                                           std::optional<std::int64_t> resumed_records) = 0;
  /// An existing file that is continued keeps its own header, and must have the same members.
  virtual std::unique_ptr<GroupFile> open_shared(const std::string& path, const Schema& header) = 0;
  /// Local. How much memory the open outputs may take from now on.
  virtual void limit_open_files(std::int64_t /*size_bytes*/) {}
  virtual FileProbe probe(const std::string& path) = 0;
  /// With `records`, the file is still being written, and is read as if it had so many.
  virtual std::unique_ptr<InputFile> open_input(const std::string& path,
                                                std::optional<std::int64_t> records) = 0;
};

/// Where a back stands in its crew.
struct CrewPosition {
  std::int64_t index = 0;
  std::int64_t crew_size = 1;
};

/// Writes the fill value over one record of each of `variables`, or `within` it, shared among the crew.
void write_fill(const Schema& schema, const std::vector<std::int32_t>& variables, std::int64_t record,
                CrewPosition position, const Writer& write,
                const std::optional<Hyperslab>& within = std::nullopt);

}  // namespace sluice::internal::daemon
