#include "daemon/back/inputs.hpp"

#include <algorithm>

#include "daemon/back/value_decoder.hpp"

namespace sluice::daemon {
namespace {

constexpr std::size_t most_open = 8;

/// Whether a file in the state `current` still has what a read found in it.
bool serves(const Edition& current, const Edition& found) {
  if (!current.stamp.is_of(found.stamp)) return false;
  if (found.records) return current.records.value_or(*found.records) >= *found.records;
  return current.stamp.size_bytes == found.stamp.size_bytes &&
         current.stamp.modified_ns == found.stamp.modified_ns;
}

}  // namespace

Inputs::Place Inputs::look(const std::string& path, const OwnFiles& own_files) {
  Sighting sighting = storage_.look(path);
  const auto committed = own_files(sighting.path);
  if (committed) sighting = storage_.look(committed->partial_path);
  if (!sighting.stamp) throw Error(Code::io, "there is no such file");
  return {sighting.path,
          {*sighting.stamp, 0, committed ? std::optional(committed->records) : std::nullopt},
          sighting.is_fresh || committed};
}

Inputs::Open* Inputs::recall(const Stamp& stamp) {
  const auto found =
      std::ranges::find_if(open_, [&](const Open& each) { return each.edition.stamp.is_of(stamp); });
  if (found == open_.end()) return nullptr;
  if (&*found != &open_.back()) open_.back().file->rest();
  open_.splice(open_.end(), open_, found);
  return &open_.back();
}

InputFile& Inputs::open(const Place& place) {
  // HDF5 would answer from what it remembers of a file that it has open already.
  if (recall(place.edition.stamp) != nullptr) open_.pop_back();
  if (open_.size() == most_open) open_.pop_front();
  if (!open_.empty()) open_.back().file->rest();
  return *open_.emplace_back(Open{place.edition, storage_.open_input(place.path, place.edition.records)})
              .file;
}

Finding Inputs::find(const Read& read, JobNumber job, const OwnFiles& own_files) {
  Place place = look(read.subject.path, own_files);
  if (place.is_fresh) place.edition.nonce = job + 1;
  if (read.refresh) cache_.forget(place.edition.stamp);
  const Open* known = recall(place.edition.stamp);
  const bool is_current = known != nullptr && known->edition == place.edition && !read.refresh;
  InputFile& file = is_current ? *known->file : open(place);
  const auto unmeasured = attempt([&] { file.measure_strings(read.subject.variable); });
  if (unmeasured) return {place.edition, *unmeasured};
  const Header& header = file.header();
  if (!read.subject.variable) return {place.edition, header};
  Excerpt excerpt;
  const auto failure = attempt([&] {
    excerpt = locate(header, read.subject);
    static_cast<void>(ValueDecoder(header.variables[excerpt.variable], read.decoding));
  });
  if (failure) return {place.edition, *failure};
  return {place.edition, std::move(excerpt)};
}

InputFile& Inputs::file_of(const Passage& passage, const OwnFiles& own_files) {
  const Open* known = recall(passage.edition.stamp);
  if (known != nullptr && serves(known->edition, passage.edition)) return *known->file;
  Place place = look(passage.read.subject.path, own_files);
  if (!serves(place.edition, passage.edition))
    throw Error(Code::io, "the file has changed while it was being read");
  if (place.is_fresh) place.edition.nonce = -1;
  return open(place);
}

}  // namespace sluice::daemon
