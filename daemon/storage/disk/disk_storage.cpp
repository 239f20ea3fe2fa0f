#include "daemon/storage/disk/disk_storage.hpp"

#include "daemon/storage/disk/disk_input.hpp"
#include "daemon/storage/disk/recovery.hpp"
#include "protocol/platform/os/path.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {

std::unique_ptr<OutputFile> DiskStorage::open(const std::string& path, const Schema& schema,
                                              std::optional<std::int64_t> resumed_records) {
  if (resumed_records && schema.variables.empty()) {
    recover(path, schema.options.run, *resumed_records);
    return nullptr;
  }
  auto file = std::make_unique<PartialFile>(crew_setup_, path, schema);
  file->open(resumed_records);
  return file;
}

void DiskStorage::recover(const std::string& path, const std::string& run, std::int64_t records) {
  const os::Watchdog::Guard guard(crew_setup_.watchdog, crew_setup_.time_limit,
                                  cat("recovering ", quote(path), ", where the file system does not return"));
  crew_setup_.crew.together([&] {
    const std::filesystem::path partial = OutputNames{os::canonical_path(path)}.partial();
    std::error_code ignored;
    if (crew_setup_.crew.rank() != 0 || !std::filesystem::exists(partial, ignored)) return;
    if (!run.empty()) require_run(partial, run);
    recover_to_resume(path, records > 0 ? std::optional(records) : std::nullopt);
  });
}

std::unique_ptr<GroupFile> DiskStorage::open_shared(const std::string& path, const Schema& header) {
  auto file = std::make_unique<PartialFile>(crew_setup_, path, header);
  file->open(std::nullopt);
  return file;
}

FileProbe DiskStorage::probe(const std::string& path) {
  const os::Watchdog::Guard guard(
      crew_setup_.watchdog, crew_setup_.time_limit,
      cat("looking for ", quote(path), ", where the file system does not return"));
  std::variant<FileProbe, Failure> result;
  if (crew_setup_.crew.rank() == 0) {
    if (const auto failure = attempt([&] { result = probe_file(path); })) result = *failure;
  }
  result = decode<decltype(result)>(crew_setup_.crew.broadcast(encode(result), 0));
  if (const auto* failure = std::get_if<Failure>(&result)) throw Error(*failure);
  return std::get<FileProbe>(result);
}

std::unique_ptr<InputFile> DiskStorage::open_input(const std::string& path,
                                                   std::optional<std::int64_t> records) {
  return std::make_unique<DiskInput>(crew_setup_.crew, crew_setup_.watchdog, crew_setup_.time_limit, path,
                                     records);
}

}  // namespace sluice::internal::daemon
