#pragma once

#include <functional>

#include "protocol/channel/channel.hpp"
#include "protocol/streams/field_rules.hpp"
#include "protocol/text/notation.hpp"
#include "protocol/wire/handshake.hpp"

namespace sluice::internal::client {
/// The settings that were fixed when the context connected.
struct ContextSetup {
  std::string name;
  int rank = 0;
  FlowLimits flow_limits;
  Duration timeout{};
  FileRules rules;
  std::vector<StreamRule> streams{};
  bool is_attached = false;         ///< If so, nothing moves between calls, and every call finishes its work.
  Notation notation = Notation::c;  ///< The notation of the caller's language.
  /// A random identifier that is the same on every rank. It marks the files of a run that is not restored.
  std::string run{};
  FieldRules field_rules{};
  int ranks = 1;
  std::int64_t buffer_bytes = 512 * mib;  ///< The cap on a rank's buffers. It is the same on every rank.

  [[nodiscard]] FileOptions options_of(const StreamRule& rule) const {
    return rules.resolve(rule.given_name(), rule.file);
  }
};

/// What one rank sends to each rank of its context, or has received from each.
struct RankMessages {
  std::vector<Bytes> parts;
  std::vector<std::int64_t> numbers;
};

/// A context's interface to the outside world. A model implements it with MPI and shared memory, and the
/// simulation with plain memory.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  virtual Channel& channel() = 0;
  virtual std::span<std::byte> staging_buffer() = 0;
  /// Takes the page faults of this part of the staging buffer now.
  virtual void populate(Extent extent) = 0;
  /// Whether the daemon is in the model's launch, so that the model's MPI_Abort would kill it.
  [[nodiscard]] virtual bool shares_launch() const { return false; }
  virtual bool daemon_has_gone() = 0;
  virtual Time time() = 0;
  /// Collective. Replaces `messages` with what the other ranks have sent. Throws if their `tag` is another.
  /// It calls `idle` while it waits, and gives up if that throws. By default the context has only this rank.
  virtual void exchange(RankMessages& /*messages*/, std::int64_t /*tag*/,
                        const std::function<void()>& /*idle*/) {}
  /// These two matter only in attached mode. See protocol/mpi_channel/attached_engine.hpp.
  virtual void finish_call() {}
  virtual void begin_disconnect() {}
};

}  // namespace sluice::internal::client
