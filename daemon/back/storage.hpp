#pragma once

#include <memory>
#include <span>

#include "protocol/cell_map.hpp"

namespace sluice::daemon {
using namespace protocol;

/// Values in this machine's byte order, for consecutive elements of one record.
struct Write {
  std::int32_t variable = 0;  ///< Its position in the schema.
  std::int64_t record = 0;    ///< Ignored for a fixed variable.
  Range range;
  const std::byte* data = nullptr;
};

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

  /// `schema` differs from the file's in attributes at most.
  virtual void update_attributes(const Schema& schema) = 0;
  /// Reserves the space for `record`. If that is a whole record already, it is no longer vouched for.
  virtual void begin(std::int64_t record) = 0;
  /// This back's share, which may be empty.
  virtual void write(std::span<const Write> batch) = 0;
  /// Vouches for the fixed variables and the first `records` records: from now on they outlive the daemon.
  virtual void settle(std::int64_t records) = 0;
  /// Closes it with what was settled, and gives it its final name.
  virtual void publish() = 0;
  virtual void discard() = 0;
};

class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  /// Collective, like the file's calls.
  virtual std::unique_ptr<OutputFile> open(const std::string& path, const Schema& schema) = 0;
};

/// Where a back stands in its crew.
struct Seat {
  std::int64_t index = 0;
  std::int64_t crew_size = 1;
};

/// Writes the fill value over one record of each of `variables`, shared among the crew. `write` is
/// collective.
void write_fill(const Schema& schema, const std::vector<std::int32_t>& variables, std::int64_t record,
                Seat seat, const std::function<void(std::span<const Write>)>& write);

}  // namespace sluice::daemon
