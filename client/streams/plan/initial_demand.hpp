#pragma once

#include "client/context/link.hpp"
#include "client/streams/plan/field.hpp"
#include "protocol/streams/timetable.hpp"

namespace sluice::internal::client {

/// Answers `sluice_is_due` before the streams have started. Any rank may ask alone, and not all fields need
/// be defined yet, so it looks at the YAML and makes no plan. When in doubt it says yes.
class InitialDemand {
 public:
  InitialDemand(const ContextSetup& setup, ModelClock clock);

  /// `is_referred_to` tells whether another field's attributes name this one.
  [[nodiscard]] bool wants(const Field& field, bool is_referred_to) const;

 private:
  std::set<std::string> names_;  ///< Of the fields whose initial state some stream lists.
  bool wants_some_ = false;
  bool wants_all_ = false;
};

}  // namespace sluice::internal::client
