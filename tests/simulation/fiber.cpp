#include "tests/simulation/fiber.hpp"

#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace sluice::internal::simulation {
namespace {

constexpr std::size_t stack_bytes = std::size_t{256} * 1024;

struct Killed {};

Fiber* starting = nullptr;

// AddressSanitizer must be told whenever the stack changes.
#ifdef __SANITIZE_ADDRESS__
constexpr auto before_switch = __sanitizer_start_switch_fiber;
constexpr auto after_switch = __sanitizer_finish_switch_fiber;
#else
void before_switch(void** /*saved*/, const void* /*stack*/, std::size_t /*size_bytes*/) {}
void after_switch(void* /*saved*/, const void** /*stack*/, std::size_t* /*size_bytes*/) {}
#endif

}  // namespace

Fiber::Fiber(std::function<void()> body)
    : body_(std::move(body)),
      stack_(std::make_unique_for_overwrite<std::byte[]>(stack_bytes)) {  // NOLINT(*-avoid-c-arrays)
  getcontext(&own_);
  own_.uc_stack = {.ss_sp = stack_.get(), .ss_flags = 0, .ss_size = stack_bytes};
  makecontext(&own_, run_body, 0);
}

Fiber::~Fiber() { kill(); }

void Fiber::run_body() {
  Fiber& self = *starting;
  after_switch(nullptr, &self.caller_stack_, &self.caller_stack_bytes_);
  try {
    self.body_();
  } catch (...) {
    if (!self.is_killed_) self.thrown_ = std::current_exception();
  }
  self.has_ended_ = true;
  self.switch_out();
}

void Fiber::switch_out() {
  void* saved = nullptr;
  before_switch(has_ended_ ? nullptr : &saved, caller_stack_, caller_stack_bytes_);
  swapcontext(&own_, &caller_);
  after_switch(saved, &caller_stack_, &caller_stack_bytes_);
}

void Fiber::resume() {
  has_started_ = true;
  starting = this;
  void* saved = nullptr;
  before_switch(&saved, stack_.get(), stack_bytes);
  swapcontext(&caller_, &own_);
  after_switch(saved, nullptr, nullptr);
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

void Fiber::yield() {
  switch_out();
  if (is_killed_) throw Killed{};
}

void Fiber::kill() {
  is_killed_ = true;
  if (has_started_ && !has_ended_) resume();
  has_ended_ = true;
}

}  // namespace sluice::internal::simulation
