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
      : program(model),
        context(context_id),
        rank(own_rank),
        front(own_front),
        staging(memory),
        wire{network, pushes, !network.random.one_in(3), memory.bytes},
        client_end_(wire, [this] { pause(timeout / 16, true); }),
        fiber_([this, &model] {
          client::ContextSetup setup{model.name(), rank, flow_limits.value(), timeout, {}};
          setup.ranks = model.ranks();
          model.configure(setup);
          client::Context logic(*this, std::move(setup));
          model.run(logic, rank, {[this](Duration length) { pause(length, false); }, [this] { die(); }});
        }) {}

  Channel& channel() override { return client_end_; }
  std::span<std::byte> staging_buffer() override { return staging.bytes; }
  void populate(Extent extent) override {
    expect_that(extent.end() <= std::ssize(staging.bytes), "client.buffer is exceeded");
  }
  bool daemon_has_gone() override { return false; }
  Time time() override { return wire.network.time; }
  void exchange(client::RankMessages& messages, std::int64_t tag,
                const std::function<void()>& idle) override {
    for (ClientRank* peer : peers) {
      peer->parts_.resize(peers.size());
      peer->parts_[rank].push(wire.network,
                              {tag, messages.numbers[peer->rank], std::move(messages.parts[peer->rank])});
    }
    while (!has_all_parts()) {
      awaits_parts_ = true;
      pause(timeout / 16, true);
      awaits_parts_ = false;
      if (!has_all_parts()) idle();
    }
    for (std::size_t other = 0; other < peers.size(); ++other) {
      Part part = parts_[other].pop(wire.network).value();
      expect_that(part.tag == tag, "ranks ", rank, " and ", other, " exchange cells of different times");
      messages.numbers[other] = part.number;
      messages.parts[other] = std::move(part.bytes);
    }
  }

  /// Resumes the program if it is due. Returns whether it ran.
  bool run() {
    const bool is_woken =
        listens_ && (wire.replies.has_due(wire.network) || had_offers_ != !wire.offers.is_empty() ||
                     (awaits_parts_ && has_all_parts()));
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
            ((listens_ && !wire.replies.is_empty()) || !wire.fetches.empty() || !wire.deliveries.is_empty() ||
             (awaits_parts_ && std::ranges::none_of(parts_, &Queue<Part>::is_empty))));
  }

  const Program& program;
  ContextId context;
  int rank;
  int front;
  daemon::Memory staging;
  Wire wire;
  WireEnd front_end{wire, nullptr};
  std::optional<FlowLimits> flow_limits;  ///< It is set once the context has been admitted.
  std::vector<ClientRank*> peers;         ///< All ranks of the context, with this one.
  bool is_attached = false;
  bool is_death_reported = false;

 private:
  /// What one rank sends to another in an exchange.
  struct Part {
    std::int64_t tag = 0;
    std::int64_t number = 0;
    Bytes bytes;
  };

  [[nodiscard]] bool has_all_parts() const {
    return std::ranges::all_of(parts_, [&](const Queue<Part>& queue) { return queue.has_due(wire.network); });
  }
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
  std::vector<Queue<Part>> parts_;  ///< By sender.
  bool awaits_parts_ = false;
  Time wakes_at_;
  bool listens_ = false;
  bool had_offers_ = false;
  Fiber fiber_;
};

}  // namespace sluice::internal::simulation
