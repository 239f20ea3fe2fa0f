// Preloaded, it makes the large writes of the rank in LOSING_RANK succeed without reaching their file.
#include <dlfcn.h>
#include <sys/types.h>

#include <cstdlib>
#include <string_view>

namespace {

bool is_losing_rank() {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  const char* rank = std::getenv(std::getenv("PMI_RANK") != nullptr ? "PMI_RANK" : "PMIX_RANK");
  const char* losing = std::getenv("LOSING_RANK");
  // NOLINTEND(concurrency-mt-unsafe)
  return rank != nullptr && losing != nullptr && std::string_view(rank) == losing;
}

}  // namespace

// The assembler names reach past the C library's renaming of these functions.
extern "C" {
ssize_t on_pwrite(int descriptor, const void* data, size_t size, off_t offset) asm("pwrite");
ssize_t on_pwrite64(int descriptor, const void* data, size_t size, off_t offset) asm("pwrite64");
}

ssize_t on_pwrite64(int descriptor, const void* data, size_t size, off_t offset) {
  if (size > 4096 && is_losing_rank()) return static_cast<ssize_t>(size);
  return reinterpret_cast<decltype(&on_pwrite64)>(dlsym(RTLD_NEXT, "pwrite64"))(descriptor, data, size,
                                                                                offset);
}
ssize_t on_pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  return on_pwrite64(descriptor, data, size, offset);
}
