#pragma once

#include <cfenv>

namespace sluice::internal {

/// Gives a call the default floating-point modes. Many models trap exceptions, which merely comparing a NaN
/// would raise, and one that is built with fast math flushes subnormal numbers to zero.
class FloatTrapsOff {
 public:
  FloatTrapsOff() : was_trapping_(fegetexcept() > 0 && std::feholdexcept(&saved_) == 0) {
    fegetmode(&modes_);
    fesetmode(FE_DFL_MODE);
  }
  ~FloatTrapsOff() { was_trapping_ ? std::fesetenv(&saved_) : fesetmode(&modes_); }
  FloatTrapsOff(const FloatTrapsOff&) = delete;
  FloatTrapsOff& operator=(const FloatTrapsOff&) = delete;

 private:
  std::fenv_t saved_{};
  femode_t modes_{};
  bool was_trapping_;
};

}  // namespace sluice::internal
