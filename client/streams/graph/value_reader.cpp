#include "client/streams/graph/value_reader.hpp"

#include <algorithm>
#include <limits>

#include "protocol/model/conversion.hpp"
#include "protocol/reduction/vector_loop.hpp"

namespace sluice::internal::client {
namespace {

constexpr double missing_value = std::numeric_limits<double>::quiet_NaN();

struct WidenLoop {
  template <class T>
  [[gnu::always_inline]] static void run(const std::byte* from, std::int64_t count, MissingInterval missing,
                                         double* __restrict to) {
    for (std::int64_t i = 0; i < count; ++i) {
      const auto value = static_cast<double>(load<T>(from + i * sizeof(T)));
      to[i] = is_present(value, missing) ? value : missing_value;
    }
  }
};

}  // namespace

ValueReader::ValueReader(const Sample& sample)
    : sample_(sample),
      missing_(sample.data != nullptr ? sample.missing->interval_for(sample.type) : std::nullopt) {}

void ValueReader::read(std::span<double> values) {
  if (sample_.data == nullptr) return void(std::ranges::fill(values, missing_value));
  while (!values.empty()) {
    const auto [offset, step, length] = sample_.cells->stretches()[stretch_];
    const std::span<double> next = values.first(std::min<std::size_t>(values.size(), length - done_));
    const std::byte* from =
        sample_.data + std::max<std::int64_t>(0, offset + done_ * step) * size_of(sample_.type);
    if (offset < 0) {
      std::ranges::fill(next, missing_value);
    } else if (missing_ && step == 1 && is_float(sample_.type)) {
      run_vector_loop<WidenLoop>({from, sample_.type, std::ssize(next), *missing_}, next.data());
    } else {
      const Conversion widen(sample_.type, Type::f64, reinterpret_cast<const std::byte*>(&missing_value));
      widen(from, step, std::ssize(next), std::as_writable_bytes(next).data());
      sample_.missing->replace_with_nan(next, sample_.type);
    }
    values = values.subspan(next.size());
    done_ += std::ssize(next);
    if (done_ == length) {
      ++stretch_;
      done_ = 0;
    }
  }
}

std::span<const double> values_of(const Sample& sample, std::int64_t count, std::vector<double>& storage) {
  if (sample.data != nullptr && sample.type == Type::f64 && sample.missing == &MissingCells::computed() &&
      sample.cells->stretches().size() == 1) {
    const auto [offset, step, length] = sample.cells->stretches().front();
    if (offset >= 0 && step == 1)
      return {reinterpret_cast<const double*>(sample.data) + offset, static_cast<std::size_t>(length)};
  }
  storage.resize(count);
  ValueReader(sample).read(storage);
  return storage;
}

}  // namespace sluice::internal::client
