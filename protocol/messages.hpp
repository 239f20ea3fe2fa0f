#pragma once

#include <span>
#include <variant>

#include "protocol/cell_map.hpp"
#include "protocol/error.hpp"
#include "protocol/schema.hpp"

/// What a client rank and its front say to each other over their channel.
/// A change to any of these needs a new protocol_version.
namespace sluice::protocol {

// Calls: what every rank of a context must say alike, and in the same order.

struct Hello {
  bool operator==(const Hello&) const = default;
};
/// Asks for the memory of a layout's tables, before they are sent.
struct PlanLayout {
  Id layout = 0;
  bool operator==(const PlanLayout&) const = default;
};
struct DefineLayout {
  Id layout = 0;
  std::vector<Dimension> dimensions;
  bool operator==(const DefineLayout&) const = default;
};
/// Forgets a layout or a collection.
struct Release {
  Id id = 0;
  bool operator==(const Release&) const = default;
};
struct Begin {
  Id collection = 0;
  std::string path;
  std::int64_t record = next_record;
  std::optional<Schema> schema;  ///< Only when it has changed.
  bool operator==(const Begin&) const = default;
};
struct Slab {
  std::int32_t variable = 0;  ///< Its position in the schema.
  Range range;
  bool operator==(const Slab&) const = default;
};
/// Ranks cut their puts into rounds by global sizes alone, so all cut alike without talking.
struct Round {
  Id collection = 0;
  std::vector<Slab> slabs;
  bool operator==(const Round&) const = default;
};
/// The one call that a rank makes alone: a put failed, and it sends no more rounds of this frame.
struct Spoil {
  Id collection = 0;
  bool operator==(const Spoil&) const = default;
};
struct Commit {
  Id collection = 0;
  bool discard = false;  ///< The model disconnected in mid-frame.
  bool operator==(const Commit&) const = default;
};
struct Close {
  Id collection = 0;
  bool operator==(const Close&) const = default;
};
struct Goodbye {
  bool operator==(const Goodbye&) const = default;
};
using Call =
    std::variant<Hello, PlanLayout, DefineLayout, Release, Begin, Round, Spoil, Commit, Close, Goodbye>;

/// What a rank's output has cost it.
struct Usage {
  Duration in_library{};
  Duration waiting_for_buffer{};
};

/// One bar of the timeline. `start` counts from the Unix epoch, so that hosts can be compared.
struct Span {
  std::string name;
  Duration start{};
  Duration length{};

  /// For something that has just ended.
  static Span lasting(std::string_view name, Duration length) {
    return {std::string(name), std::chrono::system_clock::now().time_since_epoch() - length, length};
  }
};

// Notes: from a client rank to its front.

/// A call, with this rank's own share of it.
struct Request {
  Call call;
  std::vector<Extent> pieces{};      ///< Round: where each slab's piece is staged.
  std::optional<Failure> failure{};  ///< Spoil, PlanLayout: what went wrong on this rank.
  std::int64_t table_bytes = 0;      ///< PlanLayout
  Holding holding{};                 ///< DefineLayout
  Usage usage{};                     ///< So far.
};
/// The rank has been blocked for `waited` with no progress.
struct Stalled {
  std::string activity;
  Duration waited{};
  bool expired = false;
};
struct Abort {
  std::string reason;
};
struct Timeline {
  std::vector<Span> spans;
};
/// The last word on a channel.
struct Farewell {};
using Note = std::variant<Request, Stalled, Abort, Timeline, Farewell>;

// Replies: from a front to a client rank.

/// The rank's oldest unanswered request is done, and its staged pieces are free.
struct Answered {
  std::optional<Failure> failure;
};
/// The context has failed. What all ranks had committed is still being written.
struct Failing {
  Failure failure;
};
/// The context's files are closed, and nothing more will be answered.
struct Ended {};
using Reply = std::variant<Answered, Failing, Ended>;

Bytes encode_note(const Note& note);
Note decode_note(std::span<const std::byte> bytes);
Bytes encode_reply(const Reply& reply);
Reply decode_reply(std::span<const std::byte> bytes);
std::int64_t encoded_size(const Schema& schema);

}  // namespace sluice::protocol
