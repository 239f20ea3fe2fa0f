#include "tests/scale/cluster.hpp"

#include <algorithm>
#include <utility>

#include "daemon/runtime/engine/engine.hpp"
#include "tests/simulation/fiber.hpp"
#include "tests/simulation/random.hpp"

namespace sluice::internal::scale {
namespace {

using simulation::expect_that;

constexpr std::int64_t buffer_bytes = 256 * mib;
constexpr int ranks_per_node = 8;

/// A queue of messages. Their memory is charged to no rank while they are in it.
class Mailbox {
 public:
  void push(Meter& sender, const Bytes& message) {
    const ChargeScope nobody(nullptr);
    ++sender.messages;
    messages_.push_back(message);
  }
  std::optional<Bytes> take(Meter& receiver) {
    if (messages_.empty()) return std::nullopt;
    ++receiver.messages;
    Bytes message = messages_.front();
    messages_.pop_front();
    return message;
  }
  [[nodiscard]] bool is_empty() const { return messages_.empty(); }

 private:
  std::deque<Bytes> messages_;
};

/// One end of a channel.
class End final : public Channel {
 public:
  End(Meter& meter, Mailbox& out, Mailbox& in) : meter_(meter), out_(out), in_(in) {}

  void send(Bytes message) override { out_.push(meter_, message); }
  std::optional<Bytes> receive() override {
    auto message = in_.take(meter_);
    if (message && client) {
      const ChargeScope nobody(nullptr);
      meter_.client_peers.insert(*client);
    }
    return message;
  }
  void offer(std::span<const std::byte> /*payload*/) override {}
  void fetch(std::span<std::byte> /*destination*/) override {}
  void discard_offers() override {}
  void deliver(std::int64_t /*offset*/, std::span<const std::byte> payload) override {
    delivered_bytes_ += std::ssize(payload);
  }
  Backlog progress() override { return {.delivered_bytes = delivered_bytes_}; }
  void sleep(Duration /*idle*/) override { fiber->yield(); }

  std::optional<int> client;           ///< It is set at the front's end.
  simulation::Fiber* fiber = nullptr;  ///< It is set at the client's end.

 private:
  Meter& meter_;
  Mailbox& out_;
  Mailbox& in_;
  std::int64_t delivered_bytes_ = 0;
};

/// The state that all ranks share. Nobody looks at the payload, so one piece of memory serves as every
/// buffer.
struct SharedState final : daemon::Mapper {
  std::byte* map(ContextId /*context*/, const MemoryHandle& /*memory*/) override { return payload.data(); }
  void unmap(ContextId /*context*/) override {}
  void note_use(ContextId /*context*/, const MemoryHandle& /*memory*/, Extent /*extent*/,
                bool /*is_writing*/) override {}

  Bytes payload = Bytes(buffer_bytes);
  VoidStorage storage;
  daemon::Topology topology;
  std::deque<Mailbox> mailboxes;
  const Cluster::Phase* phase = nullptr;
};

class DaemonRank final : public daemon::Host {
 public:
  DaemonRank(SharedState& shared, int self, Meter& own_meter)
      : meter(own_meter),
        engine(shared.topology, self, {.memory_bytes = gib, .cache_bytes = 64 * mib},
               {*this, shared.storage, shared, [] { return Time(); }}),
        shared_(shared),
        self_(self) {}

  void send(int rank, Bytes message) override { shared_.mailboxes[rank].push(meter, message); }
  std::optional<Bytes> receive() override { return shared_.mailboxes[self_].take(meter); }
  daemon::Memory accept(const daemon::AcceptContext& setup) override {
    return {std::span(shared_.payload).first(setup.inbox_bytes), {}};
  }
  bool is_alive(ContextId /*context*/, int /*rank*/) override { return true; }
  void close_channels(const daemon::CloseChannels& /*action*/) override {}
  daemon::ProcessStatus process_status() override { return {}; }
  void respond(const daemon::Respond& /*response*/) override {}
  void log(const daemon::Log& log) override { expect_that(log.severity < Severity::warning, log.text); }
  void report(const daemon::Report& /*report*/) override {}
  void write_trace(const daemon::TraceTrack& /*track*/) override {}

  /// Runs one step, and returns whether there was anything to do. A poll that finds nothing does not count as
  /// work.
  bool run() {
    const ChargeScope charge(&meter);
    const Duration start = processor_time();
    const bool has_job = engine.has_job();
    if (has_job) engine.do_job();
    if (!engine.step() && !has_job) return false;
    meter.work += processor_time() - start;
    return true;
  }

  Meter& meter;
  daemon::Engine engine;

 private:
  SharedState& shared_;
  int self_;
};

class ClientRank final : public client::Link {
 public:
  ClientRank(SharedState& shared, int rank, const FlowLimits& flow_limits, Meter& own_meter,
             Meter& fronts_meter)
      : meter(own_meter),
        front_end(fronts_meter, replies_, requests_),
        shared_(shared),
        own_end_(meter, requests_, replies_),
        fiber_([this, rank, flow_limits] {
          client::Context context(*this, {"model", rank, flow_limits, std::chrono::minutes(1), {}});
          for (;; fiber_.yield()) {
            (*shared_.phase)(context, rank);
            is_in_phase = false;
          }
        }) {
    front_end.client = rank;
    own_end_.fiber = &fiber_;
  }

  Channel& channel() override { return own_end_; }
  std::span<std::byte> staging_buffer() override { return shared_.payload; }
  void populate(Extent /*extent*/) override {}
  bool daemon_has_gone() override { return false; }
  Time time() override { return {}; }

  void resume() {
    const ChargeScope charge(&meter);
    const Duration start = processor_time();
    fiber_.resume();
    meter.work += processor_time() - start;
  }
  [[nodiscard]] bool is_woken() const { return is_in_phase && !replies_.is_empty(); }

 private:
  Mailbox requests_;
  Mailbox replies_;

 public:
  Meter& meter;
  End front_end;
  bool is_in_phase = false;

 private:
  SharedState& shared_;
  End own_end_;
  simulation::Fiber fiber_;
};

Meter most_of(const std::vector<Meter>& meters) {
  Meter most;
  for (const Meter& each : meters) {
    most.messages = std::max(most.messages, each.messages);
    most.work = std::max(most.work, each.work);
    most.heap_bytes = std::max(most.heap_bytes, each.heap_bytes);
    most.peak_heap_bytes = std::max(most.peak_heap_bytes, each.peak_heap_bytes);
    if (each.client_peers.size() > most.client_peers.size()) most.client_peers = each.client_peers;
  }
  return most;
}

class SimulatedCluster final : public Cluster {
 public:
  SimulatedCluster(int clients, int fronts)
      : client_meters_(clients), daemon_meters_(2 * static_cast<std::size_t>(fronts)) {
    std::vector<int> nodes(daemon_meters_.size());
    for (int rank = 0; rank < std::ssize(nodes); ++rank) nodes[rank] = rank / ranks_per_node;
    shared_.topology = daemon::Topology::assign(nodes, {{}});
    shared_.mailboxes.resize(nodes.size());
    for (int rank = 0; rank < std::ssize(nodes); ++rank)
      daemon_.emplace_back(shared_, rank, daemon_meters_[rank]);

    daemon::Engine& first = daemon_.front().engine;
    const ContextId context = first.coordinator().assign_service({"", clients}).value().context;
    const FlowLimits flow_limits = first.lead().admit({context,
                                                       "model",
                                                       std::vector<std::int32_t>(fronts, clients / fronts),
                                                       {Transport::push},
                                                       buffer_bytes});
    run_until_quiet();
    for (int rank = 0; rank < clients; ++rank) {
      DaemonRank& front = daemon_[shared_.topology.services.front().fronts[rank / (clients / fronts)]];
      ClientRank& client =
          clients_.emplace_back(shared_, rank, flow_limits, client_meters_[rank], front.meter);
      const ChargeScope charge(&front.meter);
      front.engine.attach({context, rank, {}, Transport::push, {}, buffer_bytes}, client.front_end,
                          std::nullopt);
    }
  }

  Cost run(const Phase& phase) override {
    std::ranges::for_each(client_meters_, &Meter::restart);
    std::ranges::for_each(daemon_meters_, &Meter::restart);
    shared_.storage.elements = 0;
    shared_.phase = &phase;
    for (ClientRank& client : clients_) {
      client.is_in_phase = true;
      client.resume();
    }
    run_until_quiet();
    expect_that(std::ranges::none_of(clients_, &ClientRank::is_in_phase), "deadlock");

    Cost cost{0, shared_.storage.elements, most_of(client_meters_), most_of(daemon_meters_)};
    for (const auto* meters : {&client_meters_, &daemon_meters_}) {
      for (const Meter& meter : *meters) cost.messages += meter.messages;
    }
    cost.messages /= 2;
    for (const Meter& meter : client_meters_) cost.mean_client_work += meter.work;
    cost.mean_client_work /= std::ssize(clients_);
    return cost;
  }

 private:
  void run_until_quiet() {
    for (bool has_worked = true; std::exchange(has_worked, false);) {
      for (DaemonRank& rank : daemon_) has_worked = rank.run() || has_worked;
      for (ClientRank& client : clients_) {
        if (!client.is_woken()) continue;
        client.resume();
        has_worked = true;
      }
    }
  }

  std::vector<Meter> client_meters_;
  std::vector<Meter> daemon_meters_;
  SharedState shared_;
  std::deque<DaemonRank> daemon_;
  std::deque<ClientRank> clients_;
};

}  // namespace

std::unique_ptr<Cluster> Cluster::of(int clients, int fronts) {
  return std::make_unique<SimulatedCluster>(clients, fronts);
}

}  // namespace sluice::internal::scale
