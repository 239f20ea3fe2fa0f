#include "daemon/back/read/inputs.hpp"

#include <algorithm>

#include "daemon/back/read/value_decoder.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr std::size_t most_open = 8;

/// Whether a file in the state `current` still has what a read found in it.
bool serves(const FileVersion& current, const FileVersion& found) {
  if (!current.stamp.is_of(found.stamp)) return false;
  if (found.records) return current.records.value_or(*found.records) >= *found.records;
  return current.stamp.size_bytes == found.stamp.size_bytes &&
         current.stamp.modified_ns == found.stamp.modified_ns;
}

}  // namespace

Inputs::Place Inputs::look(const std::string& path, const OwnFiles& own_files) {
  FileProbe file_probe = storage_.look(path);
  const auto committed = own_files(file_probe.path);
  if (committed) file_probe = storage_.look(committed->partial_path);
  if (!file_probe.stamp) throw Error(Code::io, "there is no such file");
  return {file_probe.path,
          {*file_probe.stamp, 0, committed ? std::optional(committed->records) : std::nullopt},
          file_probe.is_fresh || committed};
}

Inputs::Open* Inputs::find_cached(const Stamp& stamp) {
  const auto found =
      std::ranges::find_if(open_, [&](const Open& each) { return each.file_version.stamp.is_of(stamp); });
  if (found == open_.end()) return nullptr;
  if (&*found != &open_.back()) open_.back().file->rest();
  open_.splice(open_.end(), open_, found);
  return &open_.back();
}

InputFile& Inputs::open(const Place& place) {
  // HDF5 would answer from what it remembers of a file that it has open already.
  if (find_cached(place.file_version.stamp) != nullptr) open_.pop_back();
  if (open_.size() == most_open) open_.pop_front();
  if (!open_.empty()) open_.back().file->rest();
  return *open_
              .emplace_back(
                  Open{place.file_version, storage_.open_input(place.path, place.file_version.records)})
              .file;
}

ReadResult Inputs::find(const Read& read, JobNumber job, const OwnFiles& own_files) {
  Place place = look(read.target.path, own_files);
  if (place.is_fresh) place.file_version.nonce = job + 1;
  if (read.refresh) cache_.forget(place.file_version.stamp);
  const Open* known = find_cached(place.file_version.stamp);
  const bool is_current = known != nullptr && known->file_version == place.file_version && !read.refresh;
  InputFile& file = is_current ? *known->file : open(place);
  const auto unmeasured = attempt([&] { file.measure_strings(read.target.variable); });
  if (unmeasured) return {place.file_version, *unmeasured};
  const Header& header = file.header();
  if (!read.target.variable) return {place.file_version, header};
  ReadRegion read_region;
  const auto failure = attempt([&] {
    read_region = locate(header, read.target);
    static_cast<void>(ValueDecoder(header.variables[read_region.variable], read.decoding));
  });
  if (failure) return {place.file_version, *failure};
  return {place.file_version, std::move(read_region)};
}

InputFile& Inputs::file_of(const ReadSlab& read_slab, const OwnFiles& own_files) {
  const Open* known = find_cached(read_slab.file_version.stamp);
  if (known != nullptr && serves(known->file_version, read_slab.file_version)) return *known->file;
  Place place = look(read_slab.read.target.path, own_files);
  if (!serves(place.file_version, read_slab.file_version))
    throw Error(Code::io, "the file has changed while it was being read");
  if (place.is_fresh) place.file_version.nonce = -1;
  return open(place);
}

}  // namespace sluice::internal::daemon
