#pragma once

#include <ucontext.h>

#include <exception>
#include <functional>
#include <memory>

namespace sluice::internal::simulation {

/// A coroutine with its own stack. It runs blocking code on the caller's thread, from one `yield` to the
/// next.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Runs the body until it yields or ends. Throws what the body threw.
  void resume();
  /// Returns control to the caller of `resume`. Only the body may call it.
  void yield();
  /// Ends the fiber, and unwinds its stack from where it has yielded.
  void kill();
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  static void run_body();
  void switch_out();

  std::function<void()> body_;
  std::unique_ptr<std::byte[]> stack_;  // NOLINT(*-avoid-c-arrays): it must not be cleared.
  ucontext_t own_{};
  ucontext_t caller_{};
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_bytes_ = 0;
  bool has_started_ = false;
  bool has_ended_ = false;
  bool is_killed_ = false;
  std::exception_ptr thrown_;
};

}  // namespace sluice::internal::simulation
