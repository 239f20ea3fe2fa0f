// Preloaded into a daemon, it makes the file system misbehave for .partial files, on the rank in FAULT_RANK
// or else on all. FAULT is one of:
//   slow      each write takes 10 ms longer for each MiB
//   full      writes of data fail with ENOSPC while the file in FAULT_SWITCH exists
//   append    writes that would lengthen a file or its draft fail with ENOSPC while that switch exists
//   halfway   writes of a header fail with EIO after their first half while that switch exists
//   stuck     writes of data do not return while that switch exists
//   torn      of the writes that replace bytes of a file, all but the first fail with EIO
//   crash=N   the process is killed at its Nth change to the file system, in the middle of it if that can be
//   local     flock always succeeds, as where it holds on one node only
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

std::string fault() {
  const std::string rank = variable("FAULT_RANK");
  return rank.empty() || rank == variable("PMI_RANK") + variable("PMIX_RANK") ? variable("FAULT") : "";
}

std::string path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

bool is_switched_on() { return access(variable("FAULT_SWITCH").c_str(), F_OK) == 0; }

bool is_time_to_crash(const std::string& path) {
  static int changes = 0;
  return path.find(".partial") != std::string::npos && fault() == "crash=" + std::to_string(++changes);
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

ssize_t faulty_write(int descriptor, const void* data, size_t size, off_t offset) {
  static auto* const write = real<ssize_t(int, const void*, size_t, off_t)>("pwrite64");
  const std::string path = path_of(descriptor);
  // The writer's mark is rewritten by the clock, so counting it would make the Nth change another in each
  // run.
  const bool is_mark = path.ends_with(".journal") && offset == 128;
  if (!is_mark && is_time_to_crash(path)) {
    write(descriptor, data, size / 2 / 4096 * 4096, offset);  // A signal stops a write between pages.
    raise(SIGKILL);
  }
  static int replacements = 0;
  if (fault() == "torn" && path.ends_with(".partial") &&
      std::cmp_less(offset, std::filesystem::file_size(path)) && ++replacements > 1) {
    errno = EIO;
    return -1;
  }
  if (fault() == "append" && (path.ends_with(".partial") || path.ends_with(".draft")) && is_switched_on() &&
      offset + size > std::filesystem::file_size(path)) {
    errno = ENOSPC;
    return -1;
  }
  if (path.ends_with(".partial") && size > 8) {
    if (fault() == "slow") usleep(size / 100);
    while (fault() == "stuck" && is_switched_on()) usleep(10000);
    if (fault() == "halfway" && offset == 0 && is_switched_on()) {
      write(descriptor, data, size / 2, offset);
      errno = EIO;
      return -1;
    }
    if (fault() == "full" && is_switched_on()) {
      errno = ENOSPC;
      return -1;
    }
  }
  return write(descriptor, data, size, offset);
}

}  // namespace

// The assembler names reach past the C library's renaming of these functions.
extern "C" {
ssize_t on_pwrite(int descriptor, const void* data, size_t size, off_t offset) asm("pwrite");
ssize_t on_pwrite64(int descriptor, const void* data, size_t size, off_t offset) asm("pwrite64");
int on_rename(int from_folder, const char* from, int to_folder, const char* to,
              unsigned flags) asm("renameat2");
int on_truncate(int descriptor, off_t size) asm("ftruncate64");
int on_unlink(const char* path) asm("unlink");
int on_flock(int descriptor, int operation) asm("flock");
}

ssize_t on_pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  return faulty_write(descriptor, data, size, offset);
}
ssize_t on_pwrite64(int descriptor, const void* data, size_t size, off_t offset) {
  return faulty_write(descriptor, data, size, offset);
}

int on_rename(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  if (is_time_to_crash(std::string(from) + to)) raise(SIGKILL);
  return real<decltype(on_rename)>("renameat2")(from_folder, from, to_folder, to, flags);
}

int on_truncate(int descriptor, off_t size) {
  if (is_time_to_crash(path_of(descriptor))) raise(SIGKILL);
  return real<decltype(on_truncate)>("ftruncate64")(descriptor, size);
}

int on_unlink(const char* path) {
  if (is_time_to_crash(path)) raise(SIGKILL);
  return real<decltype(on_unlink)>("unlink")(path);
}

int on_flock(int descriptor, int operation) {
  return fault() == "local" ? 0 : real<decltype(on_flock)>("flock")(descriptor, operation);
}
