#pragma once

#include <memory>

#include "protocol/channel/channel.hpp"
#include "protocol/platform/mpi/communicator.hpp"
#include "protocol/wire/handshake.hpp"

/// The interface of the daemon's engine as a library. A client loads it only when its own ranks are to do the
/// daemon's work. Both libraries must come from the same build, because C++ objects pass between them.
namespace sluice::internal {

/// A client rank's channel to the engine in its own process, which runs only while the channel is called.
class AttachedEngine : public Channel {
 public:
  [[nodiscard]] virtual const ConnectReply& connect_reply() const = 0;
  [[nodiscard]] virtual FlowLimits flow_limits() const = 0;
  virtual std::span<std::byte> staging_buffer() = 0;
  /// Takes the page faults of this part of the staging buffer now.
  virtual void populate(Extent extent) = 0;
  /// Is called before control returns to the model. It does the work that the other ranks still need from
  /// this one.
  virtual void finish_call() = 0;
  /// Is called when the model starts to disconnect. A failed context's files are closed once all its ranks
  /// have called this.
  virtual void begin_disconnect() = 0;
};

/// The functions that the engine library offers to a client.
struct EngineEntryPoints {
  /// The settings of an attached context.
  struct Spec {
    std::string name;
    std::string configuration_path;  ///< May be empty.
    std::optional<std::int64_t> buffer_bytes;
  };

  static constexpr const char* entry = "sluice_embedding";

  const char* version;
  /// Starts an engine in this process. It is collective over `ranks`, and fails in the same way on all.
  std::unique_ptr<AttachedEngine> (*attach)(const mpi::Communicator& ranks, const Spec& spec);
  /// Serves the other ranks of MPI_COMM_WORLD until they have finalized.
  void (*serve)(const std::string& configuration_path);
};

}  // namespace sluice::internal
