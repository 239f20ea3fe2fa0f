// Replaces operator new and operator delete, because a sixth of a seed's time would go to malloc and free.
// The simulation has one thread, so a list of free blocks for each size is enough. The sanitizers keep their
// own allocators.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SLUICE_IS_SANITIZED
#endif
#endif
#if !defined(SLUICE_IS_SANITIZED) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#include <array>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

/// Each block starts with this header. A block holds a power of two of bytes, and is never given back.
struct alignas(std::max_align_t) BlockHeader {
  BlockHeader* next_free;
  std::size_t size_exponent;
};

std::array<BlockHeader*, 64> free_blocks{};

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size_bytes) {
  const std::size_t exponent = std::bit_width((size_bytes == 0 ? 0 : size_bytes - 1) | 15);
  if (exponent >= free_blocks.size()) throw std::bad_alloc();
  BlockHeader* block = free_blocks[exponent];
  if (block != nullptr) {
    free_blocks[exponent] = block->next_free;
    __builtin_prefetch(block->next_free);
    return block + 1;
  }
  void* memory = std::malloc(sizeof(BlockHeader) + (std::size_t{1} << exponent));
  if (memory == nullptr) throw std::bad_alloc();
  return new (memory) BlockHeader{nullptr, exponent} + 1;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory == nullptr) return;
  BlockHeader* block = static_cast<BlockHeader*>(memory) - 1;
  block->next_free = free_blocks[block->size_exponent];
  free_blocks[block->size_exponent] = block;
}

void operator delete(void* memory, std::size_t /*size_bytes*/) noexcept { operator delete(memory); }

#endif
