#include "protocol/file_options.hpp"

#include "protocol/error.hpp"
#include "protocol/units.hpp"

namespace sluice::protocol {
namespace {

std::vector<std::string> format_names() { return {"cdf1", "cdf2", "cdf5"}; }
std::vector<std::string> existing_names() { return {"refuse", "overwrite", "append"}; }

}  // namespace

std::string name_of(Format format) { return format_names().at(static_cast<std::size_t>(format)); }
std::string name_of(Existing existing) { return existing_names().at(static_cast<std::size_t>(existing)); }

const std::vector<std::string>& FileOverrides::keys() {
  static const std::vector<std::string> keys{"format", "existing", "sync", "compression"};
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
  } else if (key == "compression") {
    parse_choice(value, {"none"});  // The CDF formats have no compression.
  } else {
    throw Error(Code::invalid, "unknown key", suggest(key, keys()));
  }
}

FileOptions FileOverrides::over(FileOptions base) const {
  base.format = format.value_or(base.format);
  base.existing = existing.value_or(base.existing);
  base.sync = sync.value_or(base.sync);
  base.hints.insert(base.hints.end(), hints.begin(), hints.end());
  return base;
}

FileOptions FileRules::resolve(std::string_view collection, const FileOverrides& program) const {
  FileOptions options = program.over(files.over({}));
  for (const auto& entry : collections) {
    if (entry.collection == collection) options = entry.overrides.over(options);
  }
  return options;
}

}  // namespace sluice::protocol
