#pragma once

#include "client/context/pipeline.hpp"

namespace sluice::internal::client {

/// This rank's part of the trace, if the daemon keeps one.
class TraceRecorder {
 public:
  TraceRecorder(const ContextSetup& setup, Pipeline& pipeline);

  /// For a call that has just ended.
  void add(std::string_view call, Duration length);
  void send();

 private:
  bool is_on_;
  Pipeline& pipeline_;
  TraceBatch batch_;
};

}  // namespace sluice::internal::client
