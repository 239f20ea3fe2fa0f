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

/// `resume` is for a restored member of a group: it overwrites its own part of a file, and keeps the others'.
enum class Existing : std::uint8_t { refuse, overwrite, append, resume };
constexpr bool is_valid(Existing existing) { return existing <= Existing::resume; }
std::string name_of(Existing existing);

struct Hint {
  std::string key;
  std::string value;
  bool operator==(const Hint&) const = default;
};

enum class Compression : std::uint8_t { none, deflate, zstd };
constexpr bool is_valid(Compression compression) { return compression <= Compression::zstd; }
std::string name_of(Compression compression);

/// How NetCDF-4 stores a variable's values. What is left out is inherited.
struct Encoding {
  std::optional<Compression> compression{};
  std::optional<std::int32_t> level{};
  std::optional<std::int32_t> significant_digits{};  ///< 0 keeps all.
  bool operator==(const Encoding&) const = default;

  /// The keys that `set` takes.
  static const std::vector<std::string>& keys();
  void set(std::string_view key, std::string_view value);
  [[nodiscard]] Encoding over(Encoding base) const;
  /// Throws if it asks for what the format cannot do.
  void require_format(Format format) const;
};

struct VariableEncoding {
  std::string variable;
  Encoding encoding{};
  bool operator==(const VariableEncoding&) const = default;
};

struct FileOptions {
  Format format = Format::cdf5;
  Existing existing = Existing::refuse;
  bool sync = false;
  std::vector<Hint> hints;  ///< For MPI-IO and PnetCDF. Of two with one key, the later holds.
  std::string group{};      ///< Empty unless its members share the file.
  Encoding encoding{};
  std::vector<VariableEncoding> variables{};  ///< The YAML's, which win over the program's.
  /// Tells the run that writes a stream from every other. A restored run keeps the name of the first.
  std::string run{};
  bool operator==(const FileOptions&) const = default;

  /// How a context replaces what an earlier run of it wrote.
  [[nodiscard]] Existing replacing() const { return group.empty() ? Existing::overwrite : Existing::resume; }
};

/// What one layer of settings (`files`, a program's hints, `collections`) says. The rest is inherited.
struct FileOverrides {
  std::optional<Format> format;
  std::optional<Existing> existing;
  std::optional<bool> sync;
  std::vector<Hint> hints;
  std::optional<std::string> group{};
  Encoding encoding{};
  std::vector<VariableEncoding> variables{};

  /// The keys that `set` takes.
  static const std::vector<std::string>& keys();
  void set(std::string_view key, std::string_view value);
  [[nodiscard]] FileOptions over(FileOptions base) const;
};

struct CollectionOverrides {
  std::string collection;
  FileOverrides overrides;
};

/// A group that the YAML forms.
struct GroupRule {
  std::string name;
  std::vector<std::string> members{};
  bool is_coupled = false;  ///< Then its streams have no member dimension, and each member brings its fields.
  std::optional<Duration> wait_for{};  ///< For the last member to connect, from when the first did.
};

/// The daemon's say in how files are written. Clients get it when they connect.
struct FileRules {
  FileOverrides files;
  std::vector<CollectionOverrides> collections;
  std::vector<GroupRule> groups{};

  /// Null for a group that the programs form.
  [[nodiscard]] const GroupRule* find_group(std::string_view name) const;
  [[nodiscard]] FileOptions resolve(std::string_view collection, const FileOverrides& program) const;
};

}  // namespace sluice::internal
