#include "protocol/wire/calls.hpp"

namespace sluice::internal {

namespace {

CallKind kind_of_one(const OpenContext& /*call*/) { return {.activity = "connect", .has_pieces = true}; }
CallKind kind_of_one(const PlanLayout& /*call*/) { return {.activity = "plan layout"}; }
CallKind kind_of_one(const DefineLayout& /*call*/) {
  return {.activity = "define layout", .has_pieces = true};
}
CallKind kind_of_one(const Release& /*call*/) { return {.activity = "free"}; }
CallKind kind_of_one(const Begin& /*call*/) { return {.activity = "begin"}; }
CallKind kind_of_one(const Round& /*call*/) { return {.activity = "write", .has_pieces = true}; }
CallKind kind_of_one(const FailFrame& /*call*/) { return {.activity = "fail frame"}; }
CallKind kind_of_one(const Commit& /*call*/) { return {.activity = "commit", .ends_output = true}; }
CallKind kind_of_one(const Close& /*call*/) { return {.activity = "close", .ends_output = true}; }
CallKind kind_of_one(const CloseContext& /*call*/) {
  return {.activity = "disconnect", .needs_all_ranks = true};
}
CallKind kind_of_one(const Read& /*call*/) { return {.activity = "open input"}; }
CallKind kind_of_one(const Barrier& /*call*/) { return {.activity = "barrier"}; }
CallKind kind_of_one(const ControlRequest& /*call*/) {
  return {.activity = "control", .needs_all_ranks = true};
}
CallKind kind_of_one(const Declare& /*call*/) { return {.activity = "declare", .needs_all_ranks = true}; }

}  // namespace

CallKind kind_of(const Call& call) {
  return std::visit([](const auto& each) { return kind_of_one(each); }, call);
}

std::optional<Id> collection_of(const Call& call) {
  return std::visit(
      [](const auto& each) -> std::optional<Id> {
        if constexpr (requires { each.collection; }) return each.collection;
        return std::nullopt;
      },
      call);
}

std::span<const Extent> staged_pieces(const Call& call) {
  const auto* round = std::get_if<Round>(&call);
  return round != nullptr ? round->pieces.value : std::span<const Extent>();
}

std::span<Extent> staged_pieces(Call& call) {
  auto* round = std::get_if<Round>(&call);
  return round != nullptr ? round->pieces.value : std::span<Extent>();
}

}  // namespace sluice::internal
