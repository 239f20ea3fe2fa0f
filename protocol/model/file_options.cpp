#include "protocol/model/file_options.hpp"

#include <algorithm>

#include "protocol/base/error.hpp"
#include "protocol/base/units.hpp"
#include "protocol/model/schema_rules.hpp"

namespace sluice::internal {
namespace {

std::vector<std::string> format_names() { return {"cdf1", "cdf2", "cdf5", "netcdf4"}; }
std::vector<std::string> compression_names() { return {"none", "deflate", "zstd"}; }
std::vector<std::string> existing_names() { return {"refuse", "overwrite", "append"}; }

}  // namespace

std::string name_of(Format format) { return format_names().at(static_cast<std::size_t>(format)); }
std::string name_of(Existing existing) {
  return existing == Existing::resume ? "resume" : existing_names().at(static_cast<std::size_t>(existing));
}

std::string name_of(Compression compression) {
  return compression_names().at(static_cast<std::size_t>(compression));
}

const std::vector<std::string>& Encoding::keys() {
  static const auto& keys =
      *new std::vector<std::string>{"compression", "compression_level", "significant_digits"};
  return keys;
}

void Encoding::set(std::string_view key, std::string_view value) {
  if (key == "compression") {
    const std::string name = lowercase(trim(value));
    const bool is_deflate = name == "zlib" || name == "gzip";
    compression = static_cast<Compression>(
        parse_choice(is_deflate ? "deflate" : (name == "zstandard" ? "zstd" : value), compression_names()));
  } else if (key == "compression_level") {
    level = static_cast<std::int32_t>(parse_integer(value, 1, 22));
  } else if (key == "significant_digits") {
    significant_digits =
        lowercase(trim(value)) == "all" ? 0 : static_cast<std::int32_t>(parse_integer(value, 1, 15));
  } else {
    throw Error(Code::invalid, "unknown key", suggest(key, keys()));
  }
}

Encoding Encoding::over(Encoding base) const {
  if (compression) base.compression = compression;
  if (level) base.level = level;
  if (significant_digits) base.significant_digits = significant_digits;
  return base;
}

void Encoding::require_format(Format format) const {
  const bool compresses = compression.value_or(Compression::none) != Compression::none;
  if (format == Format::netcdf4 || (!compresses && significant_digits.value_or(0) == 0)) return;
  throw Error(Code::invalid, compresses ? "compression" : "significant_digits",
              " needs format: netcdf4, and the format is ", name_of(format));
}

const std::vector<std::string>& FileOverrides::keys() {
  static const auto& keys = *new std::vector<std::string>{
      "format", "existing", "sync", "compression", "compression_level", "significant_digits", "group"};
  return keys;
}

void FileOverrides::set(std::string_view key, std::string_view value) {
  if (key == "format") {
    std::string name(value);
    std::erase(name, '-');  // The formats' own documents write "CDF-5".
    format = static_cast<Format>(parse_choice(name, format_names()));
  } else if (key == "existing") {
    existing = static_cast<Existing>(parse_choice(value, existing_names()));
  } else if (key == "sync") {
    sync = parse_flag(value);
  } else if (key == "group") {
    check_name("group", value);
    group = value;
  } else if (std::ranges::count(Encoding::keys(), key) > 0) {
    encoding.set(key, value);
  } else {
    throw Error(Code::invalid, "unknown key", suggest(key, keys()));
  }
}

FileOptions FileOverrides::over(FileOptions base) const {
  // A layer that changes from NetCDF-4 to a CDF format does not inherit the compression.
  if (base.format == Format::netcdf4 && format.value_or(base.format) != Format::netcdf4) base.encoding = {};
  base.format = format.value_or(base.format);
  base.encoding = encoding.over(base.encoding);
  base.variables.insert(base.variables.end(), variables.begin(), variables.end());
  base.existing = existing.value_or(base.existing);
  base.sync = sync.value_or(base.sync);
  base.group = group.value_or(base.group);
  base.hints.insert(base.hints.end(), hints.begin(), hints.end());
  return base;
}

const GroupRule* FileRules::find_group(std::string_view name) const {
  const auto found = std::ranges::find(groups, name, &GroupRule::name);
  return found == groups.end() ? nullptr : &*found;
}

FileOptions FileRules::resolve(std::string_view collection, const FileOverrides& program) const {
  FileOptions options = program.over(files.over({}));
  for (const auto& entry : collections) {
    if (entry.collection == collection) options = entry.overrides.over(options);
  }
  return options;
}

}  // namespace sluice::internal
