// How a front sends on the last frames of a failed context, whose reads have filled its inbox.
#include <algorithm>

#include "daemon/front/front_session.hpp"
#include "tests/unit/checks.hpp"

namespace sluice::internal::daemon {
namespace {

using namespace std::chrono_literals;

/// A front with one remote client. The client has yet to receive a read that fills the inbox, and has
/// committed a frame after it.
class FrontWithFullInbox {
 public:
  static constexpr std::int64_t inbox_bytes = kib;

  FrontWithFullInbox() {
    session.attach({.transport = Transport::push, .buffer_bytes = 4 * kib}, std::nullopt);
    complete(OpenContext{});
    complete(Read{.target = {"/input.nc", "T"}, .array_sizes = {{ArraySize{}}}});
    session.receive(0, ReadBuffer{0, Extent{0, inbox_bytes}});
    const ReadRegion region{.hyperslab = {{0}, {inbox_bytes / 4}}, .shape = {{"x", inbox_bytes / 4}}};
    session.receive(ReadFound{.read_result = ReadLookup{{}, region}});
    session.advance();
    session.receive(DispatchRead{.slab_request = 1});
    session.receive(SlabServed{});
    const Schema schema{.name = "c", .dimensions = {{"x", 8}}, .variables = {{"T", Type::f32, {{"x", 8}}}}};
    complete(Begin{1, "/output.nc", 0, schema});
    call(Round{.collection = 1, .slabs = {{0, {0, 8}}}, .pieces = {{{2 * kib, 32}}}});
    call(Commit{1});
  }

  void wait(Duration length) {
    for (const Time end = time_ + length; time_ < end; time_ += 100ms) session.advance();
  }
  /// Counts the messages of one type that the front has sent to the lead.
  template <class ToLeadMessage>
  [[nodiscard]] std::int64_t sent() const {
    return std::ranges::count_if(actions_, [](const Action& action) {
      const auto* to_lead = std::get_if<Send>(&action);
      return to_lead != nullptr && std::holds_alternative<ToLead>(to_lead->message) &&
             std::holds_alternative<ToLeadMessage>(std::get<ToLead>(to_lead->message));
    });
  }

 private:
  void call(const Call& next) {
    session.receive(0, Request{next});
    session.advance();
  }
  void complete(const Call& next) {
    call(next);
    session.receive(StepOutcome{.step = completed_steps_++});
  }

  Topology topology_ = Topology::assign({0}, {{}});
  Bytes inbox_ = Bytes(inbox_bytes);
  AssemblyBuffer assembly_buffer_;
  Time time_;
  Actions actions_;
  std::int64_t completed_steps_ = 0;

 public:
  FrontSession session{topology_,
                       0,
                       {0, "model", {.round_bytes = inbox_bytes, .round_slabs = 1}, 1, inbox_bytes},
                       {inbox_},
                       assembly_buffer_,
                       [this] { return time_; },
                       actions_};
};

TEST_CASE("a halted front waits only so long for a client to receive a read that fills the inbox") {
  const auto [code, grace] = GENERATE(table<Code, Duration>({{Code::timeout, 5s}, {Code::stopped, 20s}}));
  FrontWithFullInbox front;
  front.wait(1min);
  front.session.receive(HaltContext{0, {code, "the context has failed"}});
  front.wait(grace - 1s);
  REQUIRE(front.sent<StepReady>() == 3);
  REQUIRE(front.sent<FrontDrained>() == 0);

  SECTION("the client never receives it") {
    front.wait(2s);
    CHECK(front.sent<StepReady>() == 3);
  }
  SECTION("the client receives it in time, so its frame is kept") {
    front.session.note_backlog(0, {.delivered_bytes = FrontWithFullInbox::inbox_bytes});
    front.wait(2s);
    front.session.note_backlog(0, {.fetching = 0, .delivered_bytes = FrontWithFullInbox::inbox_bytes});
    front.wait(1s);
    CHECK(front.sent<StepReady>() == 5);
  }
  CHECK(front.sent<FrontDrained>() == 1);
  CHECK(front.sent<ContextFailed>() == 0);
}

}  // namespace
}  // namespace sluice::internal::daemon
