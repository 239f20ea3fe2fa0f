#pragma once

#include "client/streams/output/time_axis.hpp"

namespace sluice::internal::client {

/// Reads a little of a file that a stream has written before, through the daemon.
class WrittenFile {
 public:
  /// A summary of some values in one record. It tells this run's file from another run's.
  struct Fingerprint {
    std::int64_t variables = 0;  ///< How many of the file's first record variables it covers.
    std::int64_t hash = 0;
    bool operator==(const Fingerprint&) const = default;
  };

  /// Nothing if the file is absent or cannot be read. With Scope::context, all ranks make the same calls.
  static std::optional<WrittenFile> open(Context& context, const std::string& path,
                                         Scope scope = Scope::context);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] std::int64_t records() const;
  /// Null if it has none of that name.
  [[nodiscard]] const Variable* find(const std::string& name) const;
  [[nodiscard]] bool has_records(const Variable& variable) const;

  /// Whether its times have the same units and calendar as those of the axis.
  [[nodiscard]] bool counts_time_like(const TimeAxis& axis) const;
  /// When a record's window ends, or the time of its instant, in the file's own units.
  [[nodiscard]] double end_of(std::int64_t record, const TimeAxis& axis) const;
  [[nodiscard]] Fingerprint fingerprint(std::int64_t record, std::int64_t most_variables = 8) const;

 private:
  WrittenFile(Context& context, std::string path, Scope scope, Header header)
      : context_(&context), path_(std::move(path)), scope_(scope), header_(std::move(header)) {}
  [[nodiscard]] Bytes read(const Variable& variable, std::int64_t record, std::vector<Selection> selections,
                           Type type) const;

  Context* context_;
  std::string path_;
  Scope scope_;
  Header header_;
};

}  // namespace sluice::internal::client
