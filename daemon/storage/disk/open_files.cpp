#include "daemon/storage/disk/open_files.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>

#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {
namespace {

/// A rank may take 128 MiB beyond server.memory. The open files get the first amount of that, and a file that
/// is open alone gets the second.
constexpr std::int64_t spare_bytes = 16 * mib;
constexpr std::int64_t single_file_spare_bytes = 48 * mib;
/// HDF5's cache of a file's metadata stops growing at about this size.
constexpr std::int64_t most_index_bytes = 24 * mib;
/// Each open file takes up to three of MPICH's 2,000 communicators.
constexpr std::int64_t most_open_files = 400;
constexpr const char* buffer_hint = "cb_buffer_size";

/// Each open file takes up to four descriptors, and the clients' connections need some too.
std::int64_t files_within_descriptor_limit() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return static_cast<std::int64_t>(std::clamp<rlim_t>(descriptors.rlim_cur / 8, 1, most_open_files));
}

}  // namespace

void OpenFiles::require_room(std::int64_t size_bytes) const {
  if (size_bytes <= room_bytes_ + single_file_spare_bytes) return;
  const std::int64_t lacking_mib =
      round_up(3 * (size_bytes - room_bytes_ - single_file_spare_bytes), mib) / mib;
  throw Error(Code::limit, "keeping it open takes about ", round_up(size_bytes, mib) / mib,
              " MiB, for which server.memory has no room; raise that by ", lacking_mib,
              " MiB, or spread the variables over several files");
}

void OpenFiles::use(File& file, std::int64_t size_bytes) {
  if (most_files_ == 0) most_files_ = crew_.minimum({files_within_descriptor_limit()}).front();
  forget(file);
  while (!entries_.empty() &&
         (used_bytes_ + size_bytes > room_bytes_ + spare_bytes || std::ssize(entries_) >= most_files_)) {
    File& oldest = *entries_.front().file;
    forget(oldest);
    oldest.suspend();
  }
  used_bytes_ += size_bytes;
  index_[&file] = entries_.insert(entries_.end(), {&file, size_bytes});
}

void OpenFiles::forget(File& file) {
  const auto found = index_.extract(&file);
  if (!found) return;
  used_bytes_ -= found.mapped()->size_bytes;
  entries_.erase(found.mapped());
}

OpenFileMemory OpenFileMemory::of(const Schema& header, const std::vector<Hint>& hints) {
  const bool is_netcdf4 = header.options.format == Format::netcdf4;
  OpenFileMemory memory{is_netcdf4 ? 768 * kib : 64 * kib};
  const auto add = [&](const std::vector<Attribute>& attributes) {
    for (const Attribute& each : attributes)
      memory.base_bytes += (is_netcdf4 ? kib : 256) + 2 * std::ssize(each.values);
  };
  add(header.attributes);
  for (const Variable& variable : header.variables) {
    memory.base_bytes += is_netcdf4 ? 60 * kib : kib;
    add(variable.attributes);
    if (is_netcdf4 && variable.has_records()) {
      const std::int64_t size_bytes = variable.geometry().size_bytes();
      memory.record_bytes += 1 + std::min(size_bytes / 8, 512 * (1 + size_bytes / mib));
    }
  }
  if (const auto own = std::ranges::find(hints.rbegin(), hints.rend(), buffer_hint, &Hint::key);
      own != hints.rend())
    memory.base_bytes += std::clamp<std::int64_t>(std::strtoll(own->value.c_str(), nullptr, 10), 0, gib);
  return memory;
}

std::int64_t OpenFileMemory::after(std::int64_t frames) const {
  return base_bytes + std::min(most_index_bytes, std::min(record_bytes, most_index_bytes) * frames);
}

std::vector<Hint> with_small_buffer(std::vector<Hint> users) {
  // The buffer serves MPI-IO's own aggregation, which is off unless the user turns it on.
  const bool aggregates = std::ranges::any_of(
      users, [](const Hint& each) { return each.key.starts_with("romio_cb_") && each.value != "disable"; });
  users.insert(users.begin(), {buffer_hint, cat(aggregates ? 16 * mib : 64 * kib)});
  return users;
}

}  // namespace sluice::internal::daemon
