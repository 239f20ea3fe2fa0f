#pragma once

#include "daemon/runtime/engine/engine.hpp"
#include "tests/simulation/fiber.hpp"
#include "tests/simulation/network.hpp"
#include "tests/simulation/program.hpp"

namespace sluice::internal::simulation {

inline constexpr std::chrono::seconds timeout{40};

/// One simulated client rank, which runs its program in a fiber.
class ClientRank final : public client::Link {
 public:
  ClientRank(NetworkConditions& network, daemon::Memory memory, Program& model, ContextId context_id,
             int own_rank, int own_front, bool pushes)
      : context(context_id),
        rank(own_rank),
        front(own_front),
        staging(memory),
        wire{network, pushes, !network.random.one_in(3), memory.bytes},
        client_end_(wire, [this] { pause(timeout / 16, true); }),
        fiber_([this, &model] {
          client::Context logic(*this, {model.name(), rank, flow_limits.value(), timeout, {}});
          model.run(logic, rank, {[this](Duration length) { pause(length, false); }, [this] { die(); }});
        }) {}

  Channel& channel() override { return client_end_; }
  std::span<std::byte> staging_buffer() override { return staging.bytes; }
  void populate(Extent extent) override {
    expect_that(extent.end() <= std::ssize(staging.bytes), "client.buffer is exceeded");
  }
  bool daemon_has_gone() override { return false; }
  Time time() override { return wire.network.time; }

  /// Resumes the program if it is due. Returns whether it ran.
  bool run() {
    const bool is_woken =
        listens_ && (wire.replies.has_due(wire.network) || had_offers_ != !wire.offers.is_empty());
    if (!flow_limits || has_ended() || (time() < wakes_at_ && !is_woken)) return false;
    fiber_.resume();
    return true;
  }
  void kill() {
    wire.is_cut = true;
    fiber_.kill();
  }
  /// Returns when the program goes on, unless a message wakes it sooner.
  [[nodiscard]] Time wakes_at() const { return wakes_at_; }
  [[nodiscard]] bool has_ended() const { return wire.is_cut || fiber_.has_ended(); }
  [[nodiscard]] bool has_traffic() const {
    return (is_attached && !wire.requests.is_empty() && !is_death_reported) ||
           (!has_ended() &&
            ((listens_ && !wire.replies.is_empty()) || !wire.fetches.empty() || !wire.deliveries.is_empty()));
  }

  ContextId context;
  int rank;
  int front;
  daemon::Memory staging;
  Wire wire;
  WireEnd front_end{wire, nullptr};
  std::optional<FlowLimits> flow_limits;  ///< It is set once the context has been admitted.
  bool is_attached = false;
  bool is_death_reported = false;

 private:
  void pause(Duration length, bool listens) {
    wakes_at_ = time() + length;
    listens_ = listens;
    had_offers_ = !wire.offers.is_empty();
    fiber_.yield();
  }
  void die() {
    wire.is_cut = true;
    fiber_.yield();
  }

  WireEnd client_end_;
  Time wakes_at_;
  bool listens_ = false;
  bool had_offers_ = false;
  Fiber fiber_;
};

}  // namespace sluice::internal::simulation
