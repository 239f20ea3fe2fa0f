#include "protocol/platform/os/identity.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

#include "protocol/platform/os/descriptor.hpp"

namespace sluice::internal::os {
namespace {

std::uint64_t namespace_number(const char* path) {
  struct stat status{};
  return stat(path, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

std::string network_identity() {
  std::string boot;
  attempt([&] { boot = trim(read_file("/proc/sys/kernel/random/boot_id", kib)); });
  return cat(boot, '/', namespace_number("/proc/self/ns/net"));
}

std::string host_identity() {
  return cat(network_identity(), '/', namespace_number("/proc/self/ns/pid"), '/', getuid());
}

std::string random_hex(std::size_t count) {
  std::vector<unsigned char> bytes(count);
  if (getentropy(bytes.data(), count) != 0) throw system_error("cannot get random bits");
  std::string digits;
  for (const unsigned byte : bytes) digits += cat(std::hex, byte / 16, byte % 16);
  return digits;
}

ProcessLocation own_process_location() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return {printable(name.data()), getpid()};
}

bool has_ended(std::int32_t process) { return kill(process, 0) != 0; }

std::int64_t resident_bytes() {
  std::int64_t all_pages = 0;
  std::int64_t resident_pages = 0;
  attempt([&] { std::istringstream(read_file("/proc/self/statm", kib)) >> all_pages >> resident_pages; });
  return resident_pages * getpagesize();
}

}  // namespace sluice::internal::os
