#pragma once

#include "protocol/handshake.hpp"
#include "protocol/messages.hpp"

/// What daemon ranks say to each other. A request goes
///   front -Ready-> lead -Dispatch-> front -Pieces-> back -Done-> lead -Outcome-> front,
/// and the lead sends each back the Job as it sends the Dispatch.
namespace sluice::daemon {
using namespace protocol;

using JobNumber = std::int64_t;

/// A request, and the client rank that made it.
struct Offer {
  std::int32_t rank = 0;
  Request request;
};

// To the lead.

/// All this front's clients have made the same call, and its bytes can be read without their help.
struct Ready {
  ContextId context = 0;
  std::int32_t front = 0;
  Offer offer;      ///< One rank's call, with the shares of all merged.
  Duration busy{};  ///< What the front has spent on this context's payload so far.
};
struct Trouble {
  ContextId context = 0;
  Failure failure;
};
/// A blocked rank wants to know why. It goes to the lead, on to the front that lags, and back.
struct Stall {
  ContextId context = 0;
  std::int32_t rank = 0;
  Stalled stalled;
  std::string next_call{};  ///< What the ranks that are ahead have called.
  std::string cause{};      ///< Set by the front that lags.
};
/// This front has no more to offer for a halted context.
struct Drained {
  ContextId context = 0;
  std::int32_t front = 0;
};
struct Done {
  JobNumber job = 0;
  std::optional<Failure> failure;
  Duration busy{};
};
struct Track {
  std::string process;
  std::int32_t rank = 0;
  std::vector<Span> spans;
};
struct StopRequest {
  std::string reason;
};
using ToLead = std::variant<Ready, Trouble, Stall, Drained, Done, Track, StopRequest>;

// To a front.

/// Accept this context. Every front takes part, even one that gets no clients.
struct Open {
  ContextId context = 0;
  std::string name;
  Terms terms;
  std::int32_t clients = 0;
  std::int64_t inbox_bytes = 0;
};
/// The oldest Ready that has had no reply is now this job or, without one, is dropped.
struct Dispatch {
  ContextId context = 0;
  std::optional<JobNumber> job;
};
/// Of the oldest job that has had none.
struct Outcome {
  ContextId context = 0;
  std::optional<Failure> failure;
};
/// The context has failed: take no new requests, and offer those that are complete.
struct Halt {
  ContextId context = 0;
  Failure failure;
};
struct Finished {
  ContextId context = 0;
};
using ToFront = std::variant<Open, Dispatch, Outcome, Stall, Halt, Finished>;

// To a back.

struct Job {
  JobNumber number = 0;
  ContextId context = 0;
  Call call;
  std::optional<Failure> failure;  ///< Commit: why the frame is spoiled. Goodbye: why the context ends.
  std::int32_t fronts = 0;         ///< How many send Pieces.
  std::int64_t round_bytes = 0;
};
/// Where a client's payload lies: its own staging buffer, or its front's inbox.
struct Location {
  MemoryHandle memory;
  std::int64_t offset = 0;
};
struct ClientShare {
  std::int32_t rank = 0;
  std::optional<Location> location{};   ///< Hello
  Holding holding{};                    ///< Hello, DefineLayout
  std::vector<std::int64_t> offsets{};  ///< Round: of each slab's piece.
};
/// One front's part of a job. A back on its host is told where each client's pieces lie. One on another host
/// gets the bytes of its own stripe, merged into file order.
struct Pieces {
  JobNumber job = 0;
  std::int32_t front = 0;
  std::vector<ClientShare> shares{};
  Bytes merged{};
};
using ToBack = std::variant<Job, Pieces>;

struct Exit {};
using Message = std::variant<ToLead, ToFront, ToBack, Exit>;

/// Whether the fronts send Pieces for it.
bool has_pieces(const Call& call);
Bytes encode_message(const Message& message);
Message decode_message(std::span<const std::byte> bytes);

}  // namespace sluice::daemon
