#include "tests/scale/meter.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <new>
#include <utility>

namespace sluice::internal::scale {
namespace {

Meter* payer = nullptr;

/// Stands before every allocation.
struct alignas(std::max_align_t) Receipt {
  Meter* payer;
  std::int64_t size_bytes;
};

}  // namespace

Charge::Charge(Meter* meter) : before_(std::exchange(payer, meter)) {}
Charge::~Charge() { payer = before_; }

Duration processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace sluice::internal::scale

// NOLINTBEGIN(*-no-malloc, *-inconsistent-declaration-parameter-name)
[[gnu::noinline]] void* operator new(std::size_t size_bytes, const std::nothrow_t& /*tag*/) noexcept {
  using namespace sluice::internal::scale;
  auto* receipt = static_cast<Receipt*>(std::malloc(sizeof(Receipt) + size_bytes));
  if (receipt == nullptr) std::abort();
  *receipt = {payer, static_cast<std::int64_t>(size_bytes)};
  if (payer != nullptr)
    payer->peak_heap_bytes = std::max(payer->peak_heap_bytes, payer->heap_bytes += receipt->size_bytes);
  return receipt + 1;
}

void* operator new(std::size_t size_bytes) { return operator new(size_bytes, std::nothrow); }

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory == nullptr) return;
  auto* receipt = static_cast<sluice::internal::scale::Receipt*>(memory) - 1;
  if (receipt->payer != nullptr) receipt->payer->heap_bytes -= receipt->size_bytes;
  std::free(receipt);
}

void operator delete(void* memory, std::size_t /*size_bytes*/) noexcept { operator delete(memory); }
// NOLINTEND(*-no-malloc, *-inconsistent-declaration-parameter-name)
