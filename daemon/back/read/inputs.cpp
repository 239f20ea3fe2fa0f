#include "daemon/back/read/inputs.hpp"

#include <algorithm>

#include "daemon/back/read/value_decoder.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr std::size_t most_open = 8;

/// Whether a file in the state `current` still holds what a read found in it.
bool still_holds(const FileVersion& current, const FileVersion& found) {
  if (!current.stamp.is_same_file(found.stamp)) return false;
  if (found.records) return current.records.value_or(*found.records) >= *found.records;
  return current.stamp.size_bytes == found.stamp.size_bytes &&
         current.stamp.modified_ns == found.stamp.modified_ns;
}

}  // namespace

Inputs::ResolvedFile Inputs::resolve(const std::string& path, const OwnFiles& own_files) {
  FileProbe found = storage_.probe(path);
  const auto committed = own_files(found.path);
  if (committed) found = storage_.probe(committed->partial_path);
  if (!found.stamp) throw Error(Code::io, "there is no such file");
  return {found.path,
          {*found.stamp, 0, committed ? std::optional(committed->records) : std::nullopt},
          found.is_fresh || committed};
}

Inputs::OpenFile* Inputs::find_cached(const FileStamp& stamp) {
  const auto found = std::ranges::find_if(
      open_, [&](const OpenFile& each) { return each.file_version.stamp.is_same_file(stamp); });
  if (found == open_.end()) return nullptr;
  if (&*found != &open_.back()) open_.back().file->release_buffers();
  open_.splice(open_.end(), open_, found);
  return &open_.back();
}

InputFile& Inputs::open(const ResolvedFile& resolved) {
  // If the file is still open, HDF5 would answer from its cached state of it.
  if (find_cached(resolved.file_version.stamp) != nullptr) open_.pop_back();
  if (open_.size() == most_open) open_.pop_front();
  if (!open_.empty()) open_.back().file->release_buffers();
  return *open_
              .emplace_back(OpenFile{resolved.file_version,
                                     storage_.open_input(resolved.path, resolved.file_version.records)})
              .file;
}

ReadLookup Inputs::find(const Read& read, JobNumber job, const OwnFiles& own_files) {
  ResolvedFile resolved = resolve(read.target.path, own_files);
  if (resolved.is_fresh) resolved.file_version.nonce = job + 1;
  if (read.refresh) cache_.forget(resolved.file_version.stamp);
  const OpenFile* known = find_cached(resolved.file_version.stamp);
  const bool is_current = known != nullptr && known->file_version == resolved.file_version && !read.refresh;
  InputFile& file = is_current ? *known->file : open(resolved);
  const auto string_failure = attempt([&] { file.measure_strings(read.target.variable); });
  if (string_failure) return {resolved.file_version, *string_failure};
  const Header& header = file.header();
  if (!read.target.variable) return {resolved.file_version, header};
  ReadRegion region;
  const auto failure = attempt([&] {
    region = locate(header, read.target);
    static_cast<void>(ValueDecoder(header.variables[region.variable], read.decoding));
  });
  if (failure) return {resolved.file_version, *failure};
  return {resolved.file_version, std::move(region)};
}

InputFile& Inputs::file_of(const ReadSlab& slab, const OwnFiles& own_files) {
  const OpenFile* known = find_cached(slab.file_version.stamp);
  if (known != nullptr && still_holds(known->file_version, slab.file_version)) return *known->file;
  ResolvedFile resolved = resolve(slab.read.target.path, own_files);
  if (!still_holds(resolved.file_version, slab.file_version))
    throw Error(Code::io, "the file has changed while it was being read");
  if (resolved.is_fresh) resolved.file_version.nonce = -1;
  return open(resolved);
}

}  // namespace sluice::internal::daemon
