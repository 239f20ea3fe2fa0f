#include "daemon/storage/format/input_check.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "protocol/base/basics.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr std::string_view hdf5_signature = "\211HDF\r\n\032\n";
constexpr std::int64_t smallest_file_bytes = 32;

/// Returns the file size that the superblock states. It is the last of three consecutive addresses.
std::int64_t hdf5_size_bytes(std::string_view superblock) {
  const int version = static_cast<unsigned char>(superblock[8]);
  const std::size_t width =
      std::min<std::size_t>(static_cast<unsigned char>(superblock[version < 2 ? 13 : 9]), 8);
  const std::size_t at = (version < 2 ? 24 + 4 * version : 12) + 2 * width;
  if (superblock.size() < at + width) return static_cast<std::int64_t>(at + width);
  std::int64_t end = 0;
  std::memcpy(&end, &superblock[at], width);
  return end;
}

/// The superblock is at the start of the file, or after a user block.
std::optional<std::string> find_superblock(const os::Descriptor& file) {
  if (file.read_at(0, 3) == "CDF") return std::nullopt;
  for (std::int64_t at = 0; at + smallest_file_bytes <= file.size_bytes();
       at = std::max<std::int64_t>(512, 2 * at)) {
    std::string superblock = file.read_at(at, 64);
    if (superblock.starts_with(hdf5_signature) && std::ssize(superblock) >= smallest_file_bytes)
      return superblock;
  }
  return std::nullopt;
}

}  // namespace

void require_size(const os::Descriptor& file, std::int64_t expected_bytes) {
  // The padding of the last value is often left out.
  if (round_up(file.size_bytes(), 4) >= expected_bytes) return;
  throw Error(Code::mismatch, "it is cut short: it has ", file.size_bytes(),
              " bytes, but its header promises ", expected_bytes);
}

bool has_hdf5_signature(const os::Descriptor& file) { return find_superblock(file).has_value(); }

bool is_netcdf4(const os::Descriptor& file) {
  const std::int64_t size_bytes = file.size_bytes();
  if (size_bytes < smallest_file_bytes) {
    throw Error(Code::mismatch, size_bytes == 0 ? "it is empty" : "it is cut short", ": it has ", size_bytes,
                " bytes, but a netCDF file has at least ", smallest_file_bytes);
  }
  if (file.read_at(0, 3) == "CDF") return false;
  const auto superblock = find_superblock(file);
  if (!superblock) throw Error(Code::mismatch, "it is not a netCDF file");
  require_size(file, hdf5_size_bytes(*superblock));
  return true;
}

}  // namespace sluice::internal::daemon
