#include "protocol/platform/os/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "protocol/base/units.hpp"

namespace sluice::internal::os {

Error system_error(std::string_view what, Code code) {
  const int number = errno;
  return {code, what, ": ", std::generic_category().message(number)};
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor Descriptor::open(const std::filesystem::path& path, int flags, unsigned mode) {
  Descriptor opened(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!opened) throw system_error("cannot open " + quote(path.string()));
  return opened;
}

/// It does not use O_TMPFILE, which some shared file systems lack.
Descriptor Descriptor::temporary(const std::filesystem::path& beside) {
  std::string name = beside.parent_path() / ".sluice-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (!file) throw system_error("cannot create " + quote(name));
  unlink(name.c_str());
  return file;
}

std::int64_t Descriptor::size_bytes() const {
  struct stat status{};
  if (fstat(number_, &status) != 0) throw system_error("cannot find a file's size");
  return status.st_size;
}

std::string Descriptor::read_at(std::int64_t offset, std::int64_t size_bytes) const {
  std::string bytes(size_bytes, '\0');
  std::int64_t done = 0;
  while (done < size_bytes) {
    const ssize_t step = pread(number_, bytes.data() + done, size_bytes - done, offset + done);
    if (step == 0) break;
    if (step < 0 && errno != EINTR) throw system_error("cannot read");
    done += std::max<ssize_t>(step, 0);
  }
  bytes.resize(done);
  return bytes;
}

void Descriptor::write_at(std::int64_t offset, std::string_view bytes) const {
  for (std::int64_t done = 0; done < std::ssize(bytes);) {
    const ssize_t step = pwrite(number_, bytes.data() + done, bytes.size() - done, offset + done);
    if (step < 0 && errno != EINTR) throw system_error("cannot write");
    done += std::max<ssize_t>(step, 0);
  }
}

void Descriptor::resize(std::int64_t size_bytes) const {
  if (ftruncate(number_, size_bytes) != 0) throw system_error("cannot set a file's size");
}

void Descriptor::sync() const {
  if (fsync(number_) != 0) throw system_error("cannot sync");
}

std::string read_file(const std::filesystem::path& path, std::int64_t most_bytes) {
  // Opening without O_NONBLOCK would wait for ever on a named pipe that has no writer.
  const auto file = Descriptor::open(path, O_RDONLY | O_NONBLOCK);
  fcntl(file.number(), F_SETFL, 0);
  std::string text;
  std::array<char, 16 * kib> block{};
  while (std::ssize(text) <= most_bytes) {
    const ssize_t step = read(file.number(), block.data(), block.size());
    if (step == 0) return text;
    if (step < 0 && errno != EINTR) throw system_error("cannot read " + quote(path.string()));
    text.append(block.data(), std::max<ssize_t>(step, 0));
  }
  throw Error(Code::limit, quote(path.string()), " is larger than the limit of ", format_size(most_bytes));
}

}  // namespace sluice::internal::os
