#pragma once

#include "protocol/channel/channel.hpp"
#include "protocol/streams/stream_rule.hpp"
#include "protocol/text/notation.hpp"
#include "protocol/wire/handshake.hpp"

namespace sluice::internal::client {
/// What connecting has settled.
struct ContextSetup {
  std::string name;
  int rank = 0;
  FlowLimits flow_limits;
  Duration timeout{};
  FileRules rules;
  std::vector<StreamRule> streams{};
  bool is_attached = false;         ///< Then nothing moves between calls, and every call finishes its work.
  Notation notation = Notation::c;  ///< That of the caller's language.
  std::string
      run{};  ///< Random, and the same on every rank. It marks the files of a run that is not restored.

  [[nodiscard]] FileOptions options_of(const StreamRule& rule) const {
    return rules.resolve(rule.name, rule.file);
  }
};

/// All that a context needs of the world: MPI and shared memory in a model, plain memory in the simulation.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  virtual Channel& channel() = 0;
  virtual std::span<std::byte> staging_buffer() = 0;
  /// The staging buffer grows to include this extent.
  virtual void populate(Extent extent) = 0;
  virtual bool daemon_has_gone() = 0;
  virtual Time time() = 0;
  /// Attached: see protocol/mpi_channel/attached_engine.hpp.
  virtual void finish_call() {}
  virtual void start_leaving() {}
};

}  // namespace sluice::internal::client
