#pragma once

#include <hdf5.h>

#include <utility>

#include "protocol/base/error.hpp"

namespace sluice::internal::daemon::netcdf4 {

/// Returns the result of a call of HDF5, and throws if it is that of a failure.
template <class Result>
Result checked(Result result, std::string_view what) {
  if (result < 0) throw Error(Code::io, what, " failed in HDF5");
  return result;
}

/// Owns one of HDF5's ids, of any kind.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id, std::string_view what = "opening it") : id_(checked(id, what)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  [[nodiscard]] hid_t id() const { return id_; }
  /// Gives up the id without closing it.
  hid_t release() { return std::exchange(id_, -1); }

 private:
  hid_t id_ = -1;
};

}  // namespace sluice::internal::daemon::netcdf4
