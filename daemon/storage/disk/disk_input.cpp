#include "daemon/storage/disk/disk_input.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

#include "daemon/storage/format/input_check.hpp"
#include "protocol/platform/os/path.hpp"

namespace sluice::internal::daemon {
namespace {

std::int64_t nanoseconds(const timespec& time) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

FileStamp stamp_of(const struct stat& status) {
  return {status.st_dev, status.st_ino, status.st_size, nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim)};
}

FileStamp stamp_of(const os::Descriptor& file) {
  struct stat status{};
  if (fstat(file.number(), &status) != 0) throw os::system_error("cannot look at it");
  return stamp_of(status);
}

}  // namespace

FileProbe probe_file(const std::string& path) {
  using namespace std::chrono_literals;
  FileProbe found{os::canonical_path(path), {}};
  struct stat status{};
  if (stat(found.path.c_str(), &status) != 0) {
    if (errno == ENOENT) return found;
    throw os::system_error("cannot look at it");
  }
  if (!S_ISREG(status.st_mode)) throw Error(Code::io, "it is not a regular file");
  // NFS shows another node's change at once only to a process that opens the file.
  const os::Descriptor file(open(found.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  found.stamp = file ? stamp_of(file) : stamp_of(status);
  // The kernel's clock for files moves in ticks, and some file systems keep whole seconds.
  const Duration age =
      std::chrono::system_clock::now().time_since_epoch() - Duration(found.stamp->modified_ns);
  found.is_fresh =
      std::chrono::abs(age) < (found.stamp->modified_ns % 1'000'000'000 == 0 ? Duration(2s) : Duration(20ms));
  return found;
}

DiskInput::DiskInput(const mpi::Communicator& crew, os::Watchdog& watchdog, Duration time_limit,
                     std::string path, std::optional<std::int64_t> records)
    : crew_(crew),
      watchdog_(watchdog),
      time_limit_(time_limit),
      path_(std::move(path)),
      is_being_written_(records.has_value()) {
  const auto guard = watch("opening");
  bool is_hdf5 = false;
  crew.together([&] {
    descriptor_ = os::Descriptor::open(path_, O_RDONLY | O_NONBLOCK);
    stamp_ = stamp_of(descriptor_);
    if (records && has_hdf5_signature(descriptor_))
      throw Error(Code::out_of_order, "it is being written as NetCDF-4, and can be read once it is closed");
    if (crew.rank() == 0) is_hdf5 = is_netcdf4(descriptor_);
  });
  file_ = crew.sum({is_hdf5 ? 1 : 0}).front() > 0 ? netcdf4::open_input(crew, path_)
                                                  : pnetcdf::open_input(crew, path_, records);
}

DiskInput::~DiskInput() {
  const auto guard = watch("closing");
  file_.reset();
}

os::Watchdog::Guard DiskInput::watch(std::string_view activity) const {
  return {watchdog_, time_limit_,
          cat(activity, ' ', quote(path_), ", where the file system or MPI-IO does not return")};
}

void DiskInput::measure_strings(const std::optional<std::string>& variable) {
  const auto guard = watch("reading");
  file_->measure_strings(variable);
}

void DiskInput::read(std::int32_t variable, const Hyperslab& within, Range range, std::byte* out) {
  const auto guard = watch("reading");
  file_->read(variable, within, range, out);
  if (is_being_written_) return;
  crew_.together([&] {
    const FileStamp stamp = range.count > 0 ? stamp_of(descriptor_) : stamp_;
    if (stamp.modified_ns != stamp_.modified_ns || stamp.size_bytes != stamp_.size_bytes)
      throw Error(Code::io, "the file has changed while it was being read");
  });
}

}  // namespace sluice::internal::daemon
