#include "protocol/platform/os/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "protocol/base/units.hpp"

namespace sluice::internal::os {
namespace {

// MADV_POPULATE_READ and MADV_POPULATE_WRITE, which older headers lack.
constexpr int populate_read = 22;
constexpr int populate_write = 23;

std::uint64_t inode_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

std::string path_of(std::int32_t process, std::int32_t descriptor) {
  return cat("/proc/", process, "/fd/", descriptor);
}

}  // namespace

void SharedMemory::Unmap::operator()(std::byte* start) const { munmap(start, size_bytes); }

SharedMemory::SharedMemory(Descriptor descriptor, std::int64_t size_bytes)
    : descriptor_(std::move(descriptor)), start_(nullptr, {static_cast<std::size_t>(size_bytes)}) {
  const int flags = MAP_NORESERVE | (descriptor_ ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);
  void* start = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, flags, descriptor_.number(), 0);
  if (start == MAP_FAILED)
    throw system_error("cannot map a buffer of " + format_size(size_bytes), Code::memory);
  start_.reset(static_cast<std::byte*>(start));
  madvise(start, size_bytes, MADV_HUGEPAGE);
  madvise(start, size_bytes, MADV_DONTDUMP);
}

SharedMemory SharedMemory::create(std::int64_t size_bytes) {
  // Beyond this limit, the kernel would end the process with SIGXFSZ.
  if (rlimit files{}; getrlimit(RLIMIT_FSIZE, &files) == 0 && std::cmp_greater(size_bytes, files.rlim_cur))
    throw Error(Code::memory, "'ulimit -f' forbids ", format_size(size_bytes), " of shared memory");
  Descriptor descriptor(memfd_create("sluice", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // The seal forbids shrinking, so the owner cannot cause a SIGBUS in the processes that attach.
  if (!descriptor || ftruncate(descriptor.number(), size_bytes) != 0 ||
      fcntl(descriptor.number(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
    throw system_error("cannot create " + format_size(size_bytes) + " of shared memory", Code::memory);
  }
  return {std::move(descriptor), size_bytes};
}

SharedMemory SharedMemory::create_private(std::int64_t size_bytes) { return {Descriptor(), size_bytes}; }

SharedMemory SharedMemory::attach(const MemoryHandle& handle) {
  const std::string path = path_of(handle.process, handle.descriptor);
  if (inode_of(path) != handle.inode) {
    throw Error(Code::connect, "cannot reach the shared memory of process ", handle.process);
  }
  auto descriptor = Descriptor::open(path, O_RDWR);
  // The kernel may have added seals of its own, as it does with vm.memfd_noexec.
  const int seals = fcntl(descriptor.number(), F_GET_SEALS);
  if (descriptor.size_bytes() != handle.size_bytes || seals < 0 || (seals & F_SEAL_SHRINK) == 0) {
    throw Error(Code::connect, "process ", handle.process, " offers something other than its shared memory");
  }
  return {std::move(descriptor), handle.size_bytes};
}

MemoryHandle SharedMemory::handle() const {
  return {getpid(), descriptor_.number(), std::ssize(bytes()),
          inode_of(path_of(getpid(), descriptor_.number()))};
}

bool SharedMemory::try_populate(Extent extent, bool for_writing) const {
  const std::int64_t first = round_down(extent.offset, sysconf(_SC_PAGESIZE));
  return madvise(start_.get() + first, extent.end() - first, for_writing ? populate_write : populate_read) ==
         0;
}

void SharedMemory::populate(Extent extent) const {
  if (try_populate(extent, true)) return;
  const std::int64_t page_bytes = sysconf(_SC_PAGESIZE);
  for (std::int64_t at = extent.offset; at < extent.end(); at += page_bytes) {
    volatile std::byte* byte = start_.get() + at;  // Before Linux 5.14, each page must be touched.
    *byte = *byte;
  }
}

void SharedMemory::evict() const {
  if (descriptor_) madvise(start_.get(), bytes().size(), MADV_DONTNEED);
}

void SharedMemory::abandon() && {
  const std::size_t size_bytes = bytes().size();
  // If the kernel refuses the empty pages, the old ones stay, which is just as safe.
  [[maybe_unused]] const void* emptied = mmap(start_.release(), size_bytes, PROT_READ | PROT_WRITE,
                                              MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

}  // namespace sluice::internal::os
