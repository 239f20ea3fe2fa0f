#pragma once

#include <span>
#include <variant>

#include "protocol/model/reading.hpp"
#include "protocol/text/notation.hpp"
#include "protocol/wire/control_requests.hpp"

/// The calls that every rank of a scope must make alike, and in the same order.
/// A change to any of them needs a new protocol_version.
namespace sluice::internal {

/// Who takes part in a call: every rank of the context, or one rank alone.
enum class Scope : std::uint8_t { context, rank };
constexpr bool is_valid(Scope scope) { return scope <= Scope::rank; }

/// A part of a call in which the ranks may differ. Comparing two calls ignores it.
template <class T>
struct PerRank {
  T value{};
  bool operator==(const PerRank& /*other*/) const { return true; }
};

/// The first call of a scope.
struct OpenContext {
  PerRank<Notation> notation{};  ///< The daemon's log uses rank 0's.
  bool operator==(const OpenContext&) const = default;
};

/// The unit of LayoutCost::share.
inline constexpr std::int64_t whole_share = std::int64_t{1} << 30;
/// What one rank's part of a layout will cost the daemon.
struct LayoutCost {
  std::int64_t table_bytes = 0;
  std::int64_t share = 0;  ///< The part of a plane that the rank stages, out of `whole_share`.
};
/// Asks for the memory of a layout's tables, before they are sent.
struct PlanLayout {
  Id layout = 0;
  bool is_for_reading = false;  ///< Then nobody need wait for the answer: a refusal fails the reads.
  PerRank<LayoutCost> cost{};
  PerRank<std::optional<Failure>> failure{};
  bool operator==(const PlanLayout&) const = default;
};
/// Sends a layout's tables.
struct DefineLayout {
  Id layout = 0;
  std::vector<Dimension> dimensions;
  bool is_for_reading = false;  ///< Then it includes the halos, and ranks may overlap.
  PerRank<HeldCells> cells{};
  bool operator==(const DefineLayout&) const = default;
};
/// Frees a layout or a collection.
struct Release {
  Id id = 0;
  bool operator==(const Release&) const = default;
};

/// One record of a time variable. It is written even if its frame fails, because readers cannot open a file
/// that has fill among its times.
struct TimeValues {
  std::int32_t variable = 0;  ///< Its position in the schema.
  Bytes values;
  bool operator==(const TimeValues&) const = default;
};
/// Starts a frame.
struct Begin {
  Id collection = 0;
  std::string path;
  std::int64_t record = next_record;
  std::optional<Schema> schema;  ///< It is sent only when it has changed.
  /// With this the frame writes nothing. It reopens an existing file, whole or left by a crash, and cuts it
  /// to this number of records.
  std::optional<std::int64_t> resumed_records{};
  std::vector<TimeValues> time_values{};
  bool operator==(const Begin&) const = default;
};
/// A range of one record of a variable, in file order.
struct Slab {
  std::int32_t variable = 0;  ///< Its position in the schema.
  Range range;
  bool operator==(const Slab&) const = default;
};
/// Some slabs of a frame. Ranks cut their puts into rounds by global sizes alone, so all cut alike without
/// communicating.
struct Round {
  Id collection = 0;
  std::vector<Slab> slabs;
  std::optional<Hyperslab> within{};      ///< A part of one record. The slabs then count its elements alone.
  PerRank<std::vector<Extent>> pieces{};  ///< Where the rank has staged its piece of each slab.
  bool operator==(const Round&) const = default;

  [[nodiscard]] Geometry geometry_of(const Variable& variable) const {
    return within ? narrowed(variable, *within).geometry() : variable.geometry();
  }
};
/// One rank says that its frame has failed, and sends no more rounds of it. The other ranks make no such
/// call.
struct FailFrame {
  Id collection = 0;
  PerRank<Failure> cause{};
  bool operator==(const FailFrame&) const = default;
};
/// Ends a frame.
struct Commit {
  Id collection = 0;
  bool discard = false;  ///< The model has disconnected in the middle of the frame.
  bool operator==(const Commit&) const = default;
};
/// Closes a collection's file.
struct Close {
  Id collection = 0;
  bool operator==(const Close&) const = default;
};
/// The last call of a context.
struct CloseContext {
  bool operator==(const CloseContext&) const = default;
};

/// Starts a read. Its answer says only that the daemon has looked for the file. After that a read is outside
/// the order of calls: each rank offers buffers, and gets its pieces at its own pace.
struct Read {
  ReadId id = 0;
  ReadTarget target;
  Id layout = no_layout;
  Decoding decoding{};
  Duration wait_for{};
  bool refresh = false;
  PerRank<std::vector<ArraySize>> array_sizes{};  ///< A rank sends one, unless it wants no values.
  PerRank<std::optional<Failure>> failure{};
  bool operator==(const Read&) const = default;
};
/// It is answered once all ranks have made it, with the first failure that any of them has brought.
struct Barrier {
  PerRank<std::optional<Failure>> failure{};
  bool operator==(const Barrier&) const = default;
};

/// A file that a member of a group is going to write.
struct Definition {
  std::string path;
  Schema schema;
  bool operator==(const Definition&) const = default;
};
/// Lists the first files of all the streams that this context has in a group. It is sent at the first step,
/// so that the other members need not wait for this context's first record.
struct Declare {
  std::string group;
  std::vector<Definition> definitions{};
  bool operator==(const Declare&) const = default;
};

/// Code that visits a call names every alternative, if only in `Ignore`. The compiler then finds each place
/// that has to handle a new one.
using Call = std::variant<OpenContext, PlanLayout, DefineLayout, Release, Begin, Round, FailFrame, Commit,
                          Close, CloseContext, Read, Barrier, ControlRequest, Declare>;

/// What all calls of one kind have in common.
struct CallKind {
  std::string_view activity;     ///< Its name in the trace and in the status.
  bool has_pieces = false;       ///< The fronts send the backs data for it.
  bool ends_output = false;      ///< Its answer is the outcome of a frame or of a file.
  bool needs_all_ranks = false;  ///< A rank cannot make it in its own scope.
};
CallKind kind_of(const Call& call);

/// The collection whose frames or files the call is about, if there is one.
std::optional<Id> collection_of(const Call& call);
/// Where the rank has staged the call's data. Only a Round has any.
std::span<const Extent> staged_pieces(const Call& call);
std::span<Extent> staged_pieces(Call& call);

}  // namespace sluice::internal
