#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/base/basics.hpp"

namespace sluice::internal {

enum class Format : std::uint8_t { cdf1, cdf2, cdf5, netcdf4 };
constexpr bool is_valid(Format format) { return format <= Format::netcdf4; }
std::string name_of(Format format);

/// What to do with a file that exists. `resume` is for a restored member of a group: it overwrites its own
/// part of the file, and keeps the parts of the other members.
enum class Existing : std::uint8_t { refuse, overwrite, append, resume };
constexpr bool is_valid(Existing existing) { return existing <= Existing::resume; }
std::string name_of(Existing existing);

/// One entry of an MPI_Info.
struct Hint {
  std::string key;
  std::string value;
  bool operator==(const Hint&) const = default;
};

enum class Compression : std::uint8_t { none, deflate, zstd };
constexpr bool is_valid(Compression compression) { return compression <= Compression::zstd; }
std::string name_of(Compression compression);

/// How NetCDF-4 stores a variable's values. A setting that is left out is inherited.
struct Encoding {
  std::optional<Compression> compression{};
  std::optional<std::int32_t> level{};
  std::optional<std::int32_t> significant_digits{};  ///< 0 keeps all digits.
  bool operator==(const Encoding&) const = default;

  /// Returns the keys that `set` accepts.
  static const std::vector<std::string>& keys();
  void set(std::string_view key, std::string_view value);
  /// Returns `base`, overridden by the settings that this encoding has.
  [[nodiscard]] Encoding over(Encoding base) const;
  /// Throws if the format does not support these settings.
  void require_format(Format format) const;
};

/// The encoding of one named variable.
struct VariableEncoding {
  std::string variable;
  Encoding encoding{};
  bool operator==(const VariableEncoding&) const = default;
};

/// How a collection's files are written, after all layers of settings have been applied.
struct FileOptions {
  Format format = Format::cdf5;
  Existing existing = Existing::refuse;
  bool sync = false;
  std::vector<Hint> hints;  ///< For MPI-IO and PnetCDF. If two have the same key, the later one applies.
  std::string group{};      ///< The group whose members share the file, or empty.
  Encoding encoding{};
  std::vector<VariableEncoding> variables{};  ///< These come from the YAML, and override the program's.
  /// Identifies the run that writes a stream. A restored run keeps the identifier of the original run.
  std::string run{};
  bool operator==(const FileOptions&) const = default;

  /// Returns the mode with which a context replaces what an earlier run of it wrote.
  [[nodiscard]] Existing replacing() const { return group.empty() ? Existing::overwrite : Existing::resume; }
};

/// One layer of settings: `files`, a program's hints, or `collections`. A setting that is left out is
/// inherited.
struct FileOverrides {
  std::optional<Format> format;
  std::optional<Existing> existing;
  std::optional<bool> sync;
  std::vector<Hint> hints;
  std::optional<std::string> group{};
  Encoding encoding{};
  std::vector<VariableEncoding> variables{};

  /// Returns the keys that `set` accepts.
  static const std::vector<std::string>& keys();
  void set(std::string_view key, std::string_view value);
  /// Returns `base`, overridden by the settings that this layer has.
  [[nodiscard]] FileOptions over(FileOptions base) const;
};

/// The YAML's settings for one named collection.
struct CollectionOverrides {
  std::string collection;
  FileOverrides overrides;
};

/// A group that is defined in the YAML.
struct GroupRule {
  std::string name;
  std::vector<std::string> members{};
  /// A coupled group's streams have no member dimension, and each member supplies its own fields.
  bool is_coupled = false;
  /// How long to wait for the last member after the first has connected.
  std::optional<Duration> wait_for{};
};

/// The daemon's settings for how files are written. Clients receive them when they connect.
struct FileRules {
  FileOverrides files;
  std::vector<CollectionOverrides> collections;
  std::vector<GroupRule> groups{};

  /// Returns null if the YAML does not define the group, as for one that the programs form.
  [[nodiscard]] const GroupRule* find_group(std::string_view name) const;
  /// Applies `files`, then the program's hints, then the collection's entry in `collections`.
  [[nodiscard]] FileOptions resolve(std::string_view collection, const FileOverrides& program) const;
};

}  // namespace sluice::internal
