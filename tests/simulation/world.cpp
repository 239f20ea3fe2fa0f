#include "tests/simulation/world.hpp"

#include <algorithm>
#include <array>
#include <iostream>
#include <set>
#include <utility>

#include "daemon/runtime/engine/engine.hpp"
#include "tests/simulation/ensemble.hpp"
#include "tests/simulation/fiber.hpp"
#include "tests/simulation/model.hpp"
#include "tests/simulation/network.hpp"

namespace sluice::internal::simulation {
namespace {

using namespace std::chrono_literals;
using daemon::Topology;

constexpr auto timeout = 40s;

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

struct Shared {
  NetworkConditions network;
  bool shows_log = false;
  Topology topology{};  ///< As it is at the start.
  std::function<std::unique_ptr<daemon::Storage>(std::optional<daemon::CrewId>)> make_storage{};
  std::int64_t memory_bytes = mib;
  std::int64_t cache_bytes = 0;
  std::int64_t block_bytes = 0;
  std::vector<GroupRule> groups{};
  Buffers buffers{};
  std::set<daemon::Caller> callers{};  ///< Operators who are waiting for an answer.
  /// The messages between daemon ranks, by receiver and sender.
  std::map<std::pair<int, int>, Queue<Bytes>> peer_messages{};
};

/// One simulated daemon rank. It checks that the rank stays within server.memory.
class DaemonRank final : public daemon::Host {
 public:
  DaemonRank(Shared& shared, int self)
      : shared_(shared),
        self_(self),
        storage_(shared.make_storage(shared.topology.crew_of(self))),
        engine(shared.topology, self,
               {.memory_bytes = shared.memory_bytes,
                .cache_bytes = shared.cache_bytes,
                .block_bytes = shared.block_bytes,
                .groups = shared.groups},
               {*this, *storage_, shared.buffers, [&shared] { return shared.network.time; },
                shared.buffers.create(64 * kib)}) {}

  void send(int rank, Bytes message) override {
    shared_.peer_messages[{rank, self_}].push(shared_.network, std::move(message));
  }

  std::optional<Bytes> receive() override {
    const auto ranks = static_cast<int>(shared_.topology.nodes.size());
    const auto first = static_cast<int>(shared_.network.random.between(0, ranks - 1));
    for (int i = 0; i < ranks; ++i) {
      auto message = shared_.peer_messages[{self_, (first + i) % ranks}].pop(shared_.network);
      if (!message) continue;
      count_memory(daemon::decode_message(*message));
      return message;
    }
    return std::nullopt;
  }

  daemon::Memory accept(const daemon::AcceptContext& setup) override {
    inboxes[setup.context] = setup.inbox_bytes;
    expect_within_cap();
    return shared_.buffers.create(setup.inbox_bytes);
  }
  bool is_alive(ContextId /*context*/, int /*rank*/) override { return true; }
  void close_channels(const daemon::CloseChannels& action) override { inboxes.erase(action.context); }
  daemon::Storage& change_role(const Topology& topology) override {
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

  void do_job() {
    engine.do_job();
    if (jobs_.empty()) return;  // The rank of a one-rank service sends itself no message.
    merged_bytes_.erase(jobs_.front());
    rounds_.erase(jobs_.front());
    jobs_.pop_front();
  }

 private:
  void count_memory(const daemon::Message& message) {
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

 public:
  /// The inbox size of each context that this front has open.
  std::map<ContextId, std::int64_t> inboxes;
  daemon::Engine engine;
};

/// One whole simulation: the daemon, the clients, the disk and the operator.
class World {
 public:
  World(std::uint64_t seed, bool shows_log)
      : shared_{NetworkConditions{Random(seed)}, shows_log},
        random_(shared_.network.random),
        disk_(seed + 1, random_.one_in(4) ? random_.between(5, 100) : 0) {
    shared_.network.longest_delay_us = std::array{0, 100, 1000}.at(random_.between(0, 2));
    std::vector<int> nodes(random_.between(1, 8));
    const std::int64_t hosts = random_.between(1, 3);
    for (int& node : nodes) node = static_cast<int>(random_.between(0, hosts - 1));
    std::vector<Topology::Spec> specs;
    for (std::int64_t left =
             random_.one_in(3) ? random_.between(1, std::min<std::int64_t>(3, std::ssize(nodes))) : 1;
         left > 0; --left) {
      const auto crew_size = static_cast<std::int32_t>(random_.between(1, 4));
      specs.push_back(
          {.name = cat("service", left), .crew_size = crew_size, .reads_by_node = random_.one_in(3)});
    }
    const std::int64_t spare =
        random_.one_in(4) ? random_.between(0, std::ssize(nodes) - std::ssize(specs)) : 0;
    shared_.topology = Topology::assign(nodes, specs, static_cast<std::int32_t>(spare));
    shared_.cache_bytes = random_.between(0, 1) * mib;
    shared_.block_bytes = 8 * random_.between(8, 1024);
    if (random_.one_in(3)) {
      models_ = ensemble_.emplace(random_, disk_).make_members(random_);
      shared_.groups = ensemble_->rules();
    }
    shared_.make_storage = [this](auto crew) {
      return (crew ? disk_ : no_disk_).storage_for_back(crew.value_or(0));
    };
    for (int rank = 0; rank < std::ssize(nodes); ++rank) daemon_.emplace_back(shared_, rank);
    for (std::int64_t left = random_.between(1, random_.one_in(16) ? 12 : 3) - (ensemble_ ? 1 : 0); left > 0;
         --left)
      models_.push_back(std::make_unique<Model>(random_, cat("model", left), disk_));
    random_.shuffle(models_);
    stop_odds_ = random_.one_in(10) ? 300 : 0;
    has_operator_ = random_.one_in(4);
    changes_left_ = spare > 0 || random_.one_in(6) ? random_.between(1, 12) : 0;
    if (ensemble_ && (has_operator_ || stop_odds_ > 0)) ensemble_->note_operator_command();
  }

  void run() {
    const auto has_ended = [&] {
      return std::ranges::all_of(clients_, &ClientRank::has_ended) &&
             std::ranges::all_of(daemon_, [](const DaemonRank& rank) {
               return rank.engine.has_ended() && !rank.engine.has_clients();
             });
    };
    while (!has_ended()) {
      // Computing and deadlines take minutes, so the clock jumps ahead when everything is waiting for them.
      const bool has_worked = run_pass();
      const bool has_traffic = std::ranges::any_of(clients_, &ClientRank::has_traffic) ||
                               std::ranges::any_of(shared_.peer_messages, [](const auto& entry) {
                                 return !entry.second.is_empty();
                               });
      quiet_passes_ = has_worked ? 0 : quiet_passes_ + 1;
      shared_.network.time += quiet_passes_ < (has_traffic ? 200 : 20) ? Duration(250us) : Duration(100ms);
      expect_that(shared_.network.time < Time(20min), "deadlock");
    }
    disk_.expect_crews_in_step();
    for (std::size_t i = 0; i < admitted_; ++i) models_[i]->verify(was_stopped_ || ended_.contains(i));
    if (ensemble_) ensemble_->verify();
  }

 private:
  [[nodiscard]] std::string any_service() {
    const auto& services = daemon_.front().engine.topology().services;
    return services[random_.between(0, std::ssize(services) - 1)].name;
  }

  /// Connects the next model. It takes two passes or more, so that commands can come between its two steps.
  void connect(Program& model) {
    if (assignment_) {
      const auto [context, service] = std::exchange(assignment_, std::nullopt).value();
      admit(model, context, service);
      ++admitted_;
      return;
    }
    const std::string wanted = random_.one_in(2) ? "" : any_service();
    const auto refusal = attempt([&] {
      assignment_ = daemon_.front().engine.coordinator().assign_service(
          {wanted, static_cast<std::int32_t>(model.ranks())});
    });
    expect_that(!refusal || removed_.contains(wanted), "a context is refused for no reason");
    expect_that(!assignment_ || wanted.empty() || assignment_->service.name == wanted,
                "a context gets another service than it picked");
  }

  /// Adds, resizes or removes a service, or reloads the settings, whether or not that can succeed.
  void change_daemon() {
    daemon::Coordinator& coordinator = daemon_.front().engine.coordinator();
    const auto action = static_cast<ServiceAction>(random_.between(0, 2));
    const ServiceCommand command{action,
                                 action == ServiceAction::add ? cat("new", changes_left_) : any_service(),
                                 static_cast<std::int32_t>(random_.between(1, 4)), random_.one_in(2)};
    if (random_.one_in(4)) coordinator.reload({.groups = shared_.groups}, {});
    if (attempt([&] { coordinator.execute(++last_caller_, command); })) return;
    shared_.callers.insert(last_caller_);
    if (action == ServiceAction::remove) removed_.insert(command.name);
    if (random_.one_in(10)) coordinator.forget(last_caller_);
    --changes_left_;
  }

  void admit(Program& model, ContextId context, const daemon::Service& service) {
    const std::int64_t buffer_bytes =
        std::array{4 * kib, 5 * kib + 1, 16 * kib, 256 * kib}.at(random_.between(0, 3));
    AdmitRequest request{context,
                         model.name(),
                         std::vector<std::int32_t>(service.fronts.size()),
                         {Transport::shm},
                         buffer_bytes};
    const std::int64_t push_odds = std::array{1, 2, 1 << 30}.at(random_.between(0, 2));
    for (int rank = 0; rank < model.ranks(); ++rank) {
      const std::int64_t front = random_.between(0, std::ssize(request.clients) - 1);
      const ClientRank& client =
          clients_.emplace_back(shared_.network, shared_.buffers.create(buffer_bytes), model, context, rank,
                                service.fronts[front], random_.one_in(push_odds));
      ++request.clients[front];
      if (client.wire.pushes) request.transports = {Transport::push};
    }
    FlowLimits flow_limits = daemon_[service.lead()].engine.lead().admit(request);
    if (random_.one_in(3)) flow_limits.window_bytes = random_.between(1, 4 * kib);
    for (ClientRank& client : clients_) {
      if (client.context == context) client.flow_limits = flow_limits;
    }
  }

  bool serve(ClientRank& client) {
    DaemonRank& front = daemon_[client.front];
    const bool is_open = front.inboxes.contains(client.context);
    if (!client.is_attached && is_open) {
      const auto staging = client.wire.pushes ? std::nullopt : std::optional(client.staging);
      const Transport transport = staging ? Transport::shm : Transport::push;
      front.engine.attach({client.context, client.rank, {}, transport, {}, std::ssize(client.staging.bytes)},
                          client.front_end, staging);
      client.is_attached = true;
    }
    if (client.wire.is_cut && is_open && !std::exchange(client.is_death_reported, true)) {
      front.engine.lose(client.context, client.rank);
      for (ClientRank& other : clients_) {  // mpiexec kills the other ranks too.
        if (other.context == client.context) other.kill();
      }
    }
    return client.run();
  }

  /// Acts as an operator: asks for the status, and pauses, resumes and ends contexts. A pause may outlast
  /// every timeout.
  void operate() {
    daemon::Coordinator& coordinator = daemon_.front().engine.coordinator();
    const auto send_command = [&](OperatorAction action, std::size_t model) {
      if (!attempt([&] { coordinator.execute(++last_caller_, {action, models_[model]->name()}); }))
        shared_.callers.insert(last_caller_);
    };
    if (paused_ && shared_.network.time >= resumes_at_)
      send_command(OperatorAction::resume, std::exchange(paused_, std::nullopt).value());
    if (admitted_ == 0 || !random_.one_in(40)) return;
    const auto model = static_cast<std::size_t>(random_.between(0, static_cast<std::int64_t>(admitted_) - 1));
    if (random_.one_in(20)) {
      send_command(OperatorAction::end, model);
      ended_.insert(model);
    } else if (!paused_ && pauses_left_ > 0 && models_[model]->failure_plan() == Program::FailurePlan::none &&
               random_.one_in(3)) {
      send_command(OperatorAction::pause, model);
      --pauses_left_;
      paused_ = model;
      resumes_at_ = shared_.network.time + (random_.one_in(4) ? Duration(2 * timeout) : Duration(5ms));
    } else if (random_.one_in(4)) {
      shared_.callers.insert(++last_caller_);
      coordinator.status_collector().request_status(last_caller_);
    }
  }

  /// Runs a random choice of most ranks once. Returns whether any of them did something.
  bool run_pass() {
    const bool are_done =
        admitted_ == models_.size() && std::ranges::all_of(clients_, &ClientRank::has_ended);
    if (!has_stopped_ &&
        ((are_done && shared_.callers.empty()) || (stop_odds_ > 0 && random_.one_in(stop_odds_)))) {
      daemon_.back().engine.send_to_coordinator(daemon::StopRequest{"the simulation says so"});
      has_stopped_ = true;
      was_stopped_ = !are_done;
    }
    if (!has_stopped_ && admitted_ < models_.size() && random_.one_in(3)) connect(*models_[admitted_]);
    if (!has_stopped_ && changes_left_ > 0 && random_.one_in(admitted_ < models_.size() ? 4 : 60))
      change_daemon();
    if (has_operator_ && !has_stopped_ && !are_done) operate();
    bool has_worked = false;
    for (ClientRank& client : clients_) has_worked = (!random_.one_in(4) && serve(client)) || has_worked;
    for (DaemonRank& rank : daemon_) has_worked = (!random_.one_in(4) && rank.engine.step()) || has_worked;
    // A job's collective calls block each back until all have arrived, so a crew does a job only when all its
    // backs have it.
    bool is_slow = true;
    const Topology& topology = daemon_.front().engine.topology();
    for (daemon::CrewId id = 0; id < std::ssize(topology.crews); ++id) {
      const daemon::Crew& crew = topology.crews[id];
      is_slow = !is_slow;
      if (topology.crew_of(crew.backs.front()) != id) continue;
      if (!std::ranges::all_of(crew.backs, [&](int back) { return daemon_[back].engine.has_job(); }))
        continue;
      has_worked = true;
      if (is_slow ? !random_.one_in(8) : random_.one_in(3)) continue;
      for (const int back : crew.backs) daemon_[back].do_job();
      disk_.finish_job();
    }
    return has_worked;
  }

  Shared shared_;
  Random& random_;
  Disk disk_;
  Disk no_disk_{0, 0};
  std::deque<DaemonRank> daemon_;
  std::optional<Ensemble> ensemble_;
  std::vector<std::unique_ptr<Program>> models_;
  std::deque<ClientRank> clients_;
  std::size_t admitted_ = 0;
  std::int64_t stop_odds_ = 0;
  bool has_stopped_ = false;
  bool was_stopped_ = false;  ///< The daemon was stopped before the models were done.
  int quiet_passes_ = 0;

  bool has_operator_ = false;
  daemon::Caller last_caller_ = 0;
  std::optional<std::size_t> paused_;
  Time resumes_at_;
  int pauses_left_ = 3;
  std::set<std::size_t> ended_;

  std::optional<daemon::Coordinator::ServiceAssignment>
      assignment_;  ///< That of the model which is connecting.
  std::int64_t changes_left_ = 0;
  std::set<std::string> removed_;  ///< The services that a command has tried to remove.
};

}  // namespace

void simulate(std::uint64_t seed, bool shows_log) { World(seed, shows_log).run(); }

}  // namespace sluice::internal::simulation
