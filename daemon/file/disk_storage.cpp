#include "daemon/file/disk_storage.hpp"

#include "daemon/file/disk_input.hpp"
#include "protocol/wire.hpp"

namespace sluice::daemon {

std::unique_ptr<OutputFile> DiskStorage::open(const std::string& path, const Schema& schema,
                                              std::optional<std::int64_t> resumed_records) {
  auto file = std::make_unique<PartialFile>(site_, path, schema);
  file->open(resumed_records);
  return file;
}

std::unique_ptr<GroupFile> DiskStorage::open_shared(const std::string& path, const Schema& header) {
  auto file = std::make_unique<PartialFile>(site_, path, header);
  file->open(std::nullopt);
  return file;
}

std::unique_ptr<GroupFile> DiskStorage::open_parked(const std::string& path, const FileOptions& options) {
  auto file = std::make_unique<PartialFile>(site_, path, Schema{.options = options});
  file->open_parked();
  return file;
}

Sighting DiskStorage::look(const std::string& path) {
  const os::Watchdog::Guard guard(
      site_.watchdog, site_.patience,
      cat("looking for ", quote(path), ", where the file system does not return"));
  std::variant<Sighting, Failure> result;
  if (site_.crew.rank() == 0) {
    if (const auto failure = attempt([&] { result = sight(path); })) result = *failure;
  }
  result = decode<decltype(result)>(site_.crew.broadcast(encode(result), 0));
  if (const auto* failure = std::get_if<Failure>(&result)) throw Error(*failure);
  return std::get<Sighting>(result);
}

std::unique_ptr<InputFile> DiskStorage::open_input(const std::string& path,
                                                   std::optional<std::int64_t> records) {
  return std::make_unique<DiskInput>(site_.crew, site_.watchdog, site_.patience, path, records);
}

}  // namespace sluice::daemon
