#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/basics.hpp"

namespace sluice::protocol {

enum class Format : std::uint8_t { cdf1, cdf2, cdf5 };
constexpr bool is_valid(Format format) { return format <= Format::cdf5; }
std::string name_of(Format format);

enum class Existing : std::uint8_t { refuse, overwrite, append };
constexpr bool is_valid(Existing existing) { return existing <= Existing::append; }
std::string name_of(Existing existing);

struct Hint {
  std::string key;
  std::string value;
  bool operator==(const Hint&) const = default;
};

struct FileOptions {
  Format format = Format::cdf5;
  Existing existing = Existing::refuse;
  bool sync = false;
  std::vector<Hint> hints;  ///< For MPI-IO and PnetCDF. Of two with one key, the later holds.
  bool operator==(const FileOptions&) const = default;
};

/// What one layer of settings (`files`, a program's hints, `collections`) says. The rest is inherited.
struct FileOverrides {
  std::optional<Format> format;
  std::optional<Existing> existing;
  std::optional<bool> sync;
  std::vector<Hint> hints;

  /// The keys that `set` takes.
  static const std::vector<std::string>& keys();
  void set(std::string_view key, std::string_view value);
  [[nodiscard]] FileOptions over(FileOptions base) const;
};

struct CollectionOverrides {
  std::string collection;
  FileOverrides overrides;
};

/// The daemon's say in how files are written. Clients get it when they connect.
struct FileRules {
  FileOverrides files;
  std::vector<CollectionOverrides> collections;

  [[nodiscard]] FileOptions resolve(std::string_view collection, const FileOverrides& program) const;
};

}  // namespace sluice::protocol
