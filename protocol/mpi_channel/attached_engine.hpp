#pragma once

#include <memory>

#include "protocol/channel/channel.hpp"
#include "protocol/platform/mpi/communicator.hpp"
#include "protocol/wire/handshake.hpp"

/// The daemon's engine as a library, which a client loads only when its own ranks are to do the daemon's
/// work. Both libraries must be of one build, since C++ objects pass between them.
namespace sluice::internal {

/// A client rank's channel to the engine in its own process, which runs only while the channel is called.
class AttachedEngine : public Channel {
 public:
  [[nodiscard]] virtual const ConnectReply& connect_reply() const = 0;
  [[nodiscard]] virtual FlowLimits flow_limits() const = 0;
  virtual std::span<std::byte> staging_buffer() = 0;
  virtual void populate(Extent extent) = 0;
  /// The model is about to get control back. Does what the other ranks are still owed.
  virtual void finish_call() = 0;
  /// The model is disconnecting. A failed context's files are closed once all its ranks are.
  virtual void start_leaving() = 0;
};

struct EngineEntryPoints {
  struct Spec {
    std::string name;
    std::string configuration_path;  ///< May be empty.
    std::optional<std::int64_t> buffer_bytes;
  };

  static constexpr const char* entry = "sluice_embedding";

  const char* version;
  /// Collective over `ranks`, and fails alike on all.
  std::unique_ptr<AttachedEngine> (*attach)(const mpi::Communicator& ranks, const Spec& spec);
  /// Serves the other ranks of MPI_COMM_WORLD until they have finalized.
  void (*serve)(const std::string& configuration_path);
};

}  // namespace sluice::internal
