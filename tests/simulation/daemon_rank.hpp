#pragma once

#include <iostream>
#include <set>

#include "daemon/runtime/engine/engine.hpp"
#include "tests/simulation/network.hpp"

namespace sluice::internal::simulation {

/// Simulates shared memory. Each buffer is identified by a number, and is exactly as large as its limit.
class Buffers final : public daemon::Mapper {
 public:
  daemon::Memory create(std::int64_t size_bytes) {
    return {all_.emplace_back(size_bytes), {{.size_bytes = size_bytes, .inode = all_.size() - 1}, 0}};
  }
  std::byte* map(ContextId /*context*/, const MemoryHandle& memory) override {
    return all_.at(memory.inode).data();
  }
  void unmap(ContextId /*context*/) override {}
  void note_use(ContextId /*context*/, const MemoryHandle& memory, Extent extent,
                bool /*is_writing*/) override {
    expect_that(extent.offset >= 0 && extent.end() <= memory.size_bytes,
                "a back reads beyond a buffer's cap");
  }

 private:
  std::deque<Bytes> all_;
};

/// The messages that are on their way to one daemon rank.
struct Mailbox {
  std::vector<Queue<Bytes>> by_sender;
  std::int64_t count = 0;
};

/// What all ranks of the simulated daemon share.
struct Shared {
  NetworkConditions network;
  bool shows_log = false;
  daemon::Topology topology{};  ///< As it is at the start.
  std::function<std::unique_ptr<daemon::Storage>(std::optional<daemon::CrewId>)> make_storage{};
  std::int64_t memory_bytes = mib;
  std::int64_t cache_bytes = 0;
  std::int64_t block_bytes = 0;
  std::vector<GroupRule> groups{};
  Buffers buffers{};
  std::set<daemon::Caller> callers{};  ///< Operators who are waiting for an answer.
  std::vector<Mailbox> mailboxes{};    ///< There is one for each daemon rank.
};

/// One simulated daemon rank. It checks that the rank stays within server.memory.
class DaemonRank final : public daemon::Host {
 public:
  DaemonRank(Shared& shared, int self)
      : shared_(shared),
        self_(self),
        storage_(shared.make_storage(shared.topology.crew_of(self))),
        engine_(shared.topology, self,
                {.memory_bytes = shared.memory_bytes,
                 .cache_bytes = shared.cache_bytes,
                 .block_bytes = shared.block_bytes,
                 .groups = shared.groups},
                {*this, *storage_, shared.buffers, [&shared] { return shared.network.time; },
                 shared.buffers.create(64 * kib)}) {}

  void send(int rank, Bytes message) override {
    shared_.mailboxes[rank].by_sender[self_].push(shared_.network, std::move(message));
    ++shared_.mailboxes[rank].count;
  }

  std::optional<Bytes> receive() override {
    if (!has_message()) return std::nullopt;
    auto& [queues, count] = shared_.mailboxes[self_];
    std::int64_t sender = shared_.network.random.between(0, std::ssize(queues) - 1);
    while (!queues[sender].has_due(shared_.network))
      sender = sender + 1 < std::ssize(queues) ? sender + 1 : 0;
    auto message = queues[sender].pop(shared_.network);
    --count;
    count_memory(message.value());
    return message;
  }

  daemon::Memory accept(const daemon::AcceptContext& setup) override {
    inboxes[setup.context] = setup.inbox_bytes;
    expect_within_cap();
    return shared_.buffers.create(setup.inbox_bytes);
  }
  bool is_alive(ContextId /*context*/, int /*rank*/) override { return true; }
  void close_channels(const daemon::CloseChannels& action) override { inboxes.erase(action.context); }
  daemon::Storage& change_role(const daemon::Topology& topology) override {
    expect_that(inboxes.empty() && jobs_.empty(), "rank ", self_, " changes its role while it is in use");
    return *(storage_ = shared_.make_storage(topology.crew_of(self_)));
  }
  daemon::ProcessStatus process_status() override { return {}; }
  void respond(const daemon::Respond& response) override {
    expect_that(shared_.callers.erase(response.caller) == 1, "a caller is answered twice");
  }
  void log(const daemon::Log& log) override {
    if (shared_.shows_log)
      std::cerr << in_seconds(shared_.network.time.time_since_epoch()) << " s, rank " << self_ << ": "
                << log.text << '\n';
  }
  void report(const daemon::Report& /*report*/) override {}
  void write_trace(const daemon::TraceTrack& /*track*/) override {}

  [[nodiscard]] std::string any_service() {
    const auto& services = engine_.topology().services;
    return services[shared_.network.random.between(0, std::ssize(services) - 1)].name;
  }

  /// Gives the engine for a call that may give it work.
  daemon::Engine& wake() {
    polls_at_ = {};
    return engine_;
  }
  [[nodiscard]] const daemon::Engine& engine() const { return engine_; }

  /// Runs the engine once, and returns whether anything happened. Like a real rank, an idle one sleeps until
  /// something arrives or up to 20 ms have passed.
  bool step() {
    NetworkConditions& network = shared_.network;
    if (network.time < polls_at_ && !has_message()) return false;
    const bool has_worked = engine_.step();
    polls_at_ = network.time + std::chrono::microseconds(has_worked ? 0 : network.random.between(0, 20'000));
    return has_worked;
  }

  void do_job() {
    wake().do_job();
    if (jobs_.empty()) return;  // The rank of a one-rank service sends itself no message.
    merged_bytes_.erase(jobs_.front());
    rounds_.erase(jobs_.front());
    jobs_.pop_front();
  }

 private:
  [[nodiscard]] bool has_message() const {
    const auto& [queues, count] = shared_.mailboxes[self_];
    if (count == 0) return false;
    for (const Queue<Bytes>& queue : queues) {
      if (queue.has_due(shared_.network)) return true;
    }
    return false;
  }

  void count_memory(const Bytes& bytes) {
    // The first byte tells the kind of a message. Only those to a back count, so no other is decoded twice.
    static const std::byte to_back_tag = daemon::encode_message(daemon::ToBack{}).front();
    if (bytes.front() != to_back_tag) return;
    const daemon::Message message = daemon::decode_message(bytes);
    const auto* to_back = std::get_if<daemon::ToBack>(&message);
    if (to_back == nullptr) return;
    std::visit(Overloaded{[&](const daemon::Pieces& pieces) {
                            merged_bytes_[pieces.job] += std::ssize(pieces.merged);
                          },
                          [&](const daemon::Job& job) {
                            jobs_.push_back(job.number);
                            if (daemon::call_of<Round>(job.task) != nullptr ||
                                std::holds_alternative<daemon::ReadSlab>(job.task))
                              rounds_.insert(job.number);
                          }},
               *to_back);
    expect_within_cap();
  }
  void expect_within_cap() const {
    std::int64_t size_bytes = 0;
    for (const auto& entry : inboxes) size_bytes += entry.second;
    for (const auto& entry : merged_bytes_) size_bytes += entry.second;
    expect_that(size_bytes <= shared_.memory_bytes && std::ssize(rounds_) <= daemon::Budget::rounds_in_flight,
                "server.memory is exceeded on rank ", self_);
  }

  Shared& shared_;
  int self_;
  std::unique_ptr<daemon::Storage> storage_;
  std::map<daemon::JobNumber, std::int64_t> merged_bytes_;
  std::set<daemon::JobNumber> rounds_;
  std::deque<daemon::JobNumber> jobs_;
  Time polls_at_;
  daemon::Engine engine_;

 public:
  /// The inbox size of each context that this front has open.
  std::map<ContextId, std::int64_t> inboxes;
};

}  // namespace sluice::internal::simulation
