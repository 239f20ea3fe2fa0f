#pragma once

#include "client/context/collection.hpp"

namespace sluice::internal::client {

/// A field of the model, and what has been put of it.
struct Field {
  Collection::Item* item = nullptr;
  std::int64_t put_in_step = -1;  ///< The number of the step that put it last, or -1.
  bool has_step_values = false;   ///< It has been put at some other time than the run's start.
  Bytes values{};                 ///< Of a fixed field until the streams start, as the model lays them out.
  std::optional<Failure> failure{};  ///< Of a put in this step that has not been made good.

  [[nodiscard]] const Variable& variable() const { return item->variable; }
  [[nodiscard]] bool is_fixed() const { return !variable().has_records(); }
  [[nodiscard]] bool has_been_put() const { return put_in_step >= 0; }
};
using Fields = std::map<Id, Field>;

}  // namespace sluice::internal::client
