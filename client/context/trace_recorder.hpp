#pragma once

#include "client/context/pipeline.hpp"

namespace sluice::internal::client {

/// Records this rank's calls for the trace, if the daemon keeps one.
class TraceRecorder {
 public:
  TraceRecorder(const ContextSetup& setup, Pipeline& pipeline);

  /// Records a call that has just ended.
  void add(std::string_view call, Duration length);
  void send();

 private:
  bool is_on_;
  Pipeline& pipeline_;
  TraceBatch batch_;
};

}  // namespace sluice::internal::client
