#include "tests/scale/meter.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <new>
#include <utility>

namespace sluice::internal::scale {
namespace {

Meter* charged_meter = nullptr;

/// This is stored in front of every allocation.
struct alignas(std::max_align_t) AllocationHeader {
  Meter* charged_meter;
  std::int64_t size_bytes;
};

}  // namespace

ChargeScope::ChargeScope(Meter* meter) : before_(std::exchange(charged_meter, meter)) {}
ChargeScope::~ChargeScope() { charged_meter = before_; }

Duration processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace sluice::internal::scale

// NOLINTBEGIN(*-no-malloc, *-inconsistent-declaration-parameter-name)
[[gnu::noinline]] void* operator new(std::size_t size_bytes, const std::nothrow_t& /*tag*/) noexcept {
  using namespace sluice::internal::scale;
  auto* header = static_cast<AllocationHeader*>(std::malloc(sizeof(AllocationHeader) + size_bytes));
  if (header == nullptr) std::abort();
  *header = {charged_meter, static_cast<std::int64_t>(size_bytes)};
  if (charged_meter != nullptr)
    charged_meter->peak_heap_bytes =
        std::max(charged_meter->peak_heap_bytes, charged_meter->heap_bytes += header->size_bytes);
  return header + 1;
}

void* operator new(std::size_t size_bytes) { return operator new(size_bytes, std::nothrow); }

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory == nullptr) return;
  auto* header = static_cast<sluice::internal::scale::AllocationHeader*>(memory) - 1;
  if (header->charged_meter != nullptr) header->charged_meter->heap_bytes -= header->size_bytes;
  std::free(header);
}

void operator delete(void* memory, std::size_t /*size_bytes*/) noexcept { operator delete(memory); }
// NOLINTEND(*-no-malloc, *-inconsistent-declaration-parameter-name)
