#include "tests/simulation/world.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "tests/simulation/client_rank.hpp"
#include "tests/simulation/ensemble.hpp"
#include "tests/simulation/model.hpp"
#include "tests/simulation/operator.hpp"
#include "tests/simulation/stream_run.hpp"

namespace sluice::internal::simulation {
namespace {

using namespace std::chrono_literals;
using daemon::Topology;

/// One whole simulation: the daemon, the clients, the disk and the operator.
class World {
 public:
  World(std::uint64_t seed, bool shows_log, StreamCounts& counts)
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
    shared_.mailboxes.assign(nodes.size(), {std::vector<Queue<Bytes>>(nodes.size())});
    for (int rank = 0; rank < std::ssize(nodes); ++rank) daemon_.emplace_back(shared_, rank);
    if (random_.one_in(4)) add_stream_job(stream_run_.emplace(random_, disk_, counts).next_job());
    const std::int64_t contexts = random_.between(1, random_.one_in(16) ? 12 : 3);
    for (std::int64_t left = contexts - (ensemble_ ? 1 : 0) - (stream_run_ ? 1 : 0); left > 0; --left)
      models_.push_back(std::make_unique<Model>(random_, cat("model", left), disk_));
    random_.shuffle(models_);
    stop_odds_ = random_.one_in(10) ? 300 : 0;
    operator_.emplace(shared_, daemon_.front(), spare > 0);
    if (ensemble_ && (operator_->commands_contexts() || stop_odds_ > 0)) ensemble_->note_operator_command();
  }

  void run() {
    const auto has_ended = [](const DaemonRank& rank) {
      return rank.engine().has_ended() && !rank.engine().has_clients();
    };
    while (!active_clients_.empty() || !std::ranges::all_of(daemon_, has_ended)) {
      quiet_passes_ = run_pass() ? 0 : quiet_passes_ + 1;
      advance_clock();
    }
    disk_.expect_crews_in_step();
    for (std::size_t i = 0; i < admitted_; ++i)
      models_[i]->verify(was_stopped_ || operator_->has_tried_to_end(models_[i]->name()));
    if (ensemble_) ensemble_->verify();
    if (stream_run_)
      stream_run_->verify(was_stopped_ || operator_->has_tried_to_end(StreamRun::context_name));
  }

 private:
  /// Computing and deadlines take minutes, so the clock jumps ahead when everything is waiting for them. The
  /// jumps grow with the wait, and end when a client wakes.
  void advance_clock() {
    Time& time = shared_.network.time;
    const auto has_traffic = [&] {
      return std::ranges::any_of(shared_.mailboxes, &Mailbox::count) ||
             std::ranges::any_of(active_clients_, &ClientRank::has_traffic);
    };
    Time next = time + 250us;
    if (quiet_passes_ >= 200 || (quiet_passes_ >= 8 && !has_traffic())) {
      Time wanted = time + std::min<Duration>((time - last_work_) / 2, 2s);
      for (const ClientRank* client : active_clients_) {
        if (!client->has_ended()) wanted = std::min(wanted, client->wakes_at());
      }
      next = std::max(next, wanted);
    }
    if (quiet_passes_ == 0) last_work_ = time;
    time = next;
    expect_that(time < Time(20min), "deadlock");
  }

  void add_stream_job(std::unique_ptr<Program> job) {
    stream_job_ = job.get();
    if (job) models_.push_back(std::move(job));
  }

  /// Stops serving the clients that have ended, and whose channels are closed. After the last rank of a job
  /// with streams, the next job may connect.
  void retire_clients() {
    const auto is_of_stream_job = [&](const ClientRank* client) { return &client->program == stream_job_; };
    const bool had_stream_job = std::ranges::any_of(active_clients_, is_of_stream_job);
    std::erase_if(active_clients_, [&](const ClientRank* client) {
      return client->has_ended() && !daemon_[client->front].inboxes.contains(client->context) &&
             (client->is_attached || !client->wire.is_cut);
    });
    if (had_stream_job && !has_stopped_ && std::ranges::none_of(active_clients_, is_of_stream_job))
      add_stream_job(stream_run_->next_job());
  }

  /// Connects the next model. It takes two passes or more, so that commands can come between its two steps.
  void connect(Program& model) {
    if (assignment_) {
      const auto [context, service] = std::exchange(assignment_, std::nullopt).value();
      admit(model, context, service);
      ++admitted_;
      return;
    }
    const std::string wanted = random_.one_in(2) ? "" : daemon_.front().any_service();
    const auto refusal = attempt([&] {
      assignment_ = daemon_.front().wake().coordinator().assign_service(
          {wanted, static_cast<std::int32_t>(model.ranks())});
    });
    expect_that(!refusal || operator_->has_tried_to_remove(wanted), "a context is refused for no reason");
    expect_that(!assignment_ || wanted.empty() || assignment_->service.name == wanted,
                "a context gets another service than it picked");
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
      ClientRank& client =
          clients_.emplace_back(shared_.network, shared_.buffers.create(buffer_bytes), model, context, rank,
                                service.fronts[front], random_.one_in(push_odds));
      active_clients_.push_back(&client);
      ++request.clients[front];
      if (client.wire.pushes) request.transports = {Transport::push};
    }
    FlowLimits flow_limits = daemon_[service.lead()].wake().lead().admit(request);
    if (random_.one_in(3)) flow_limits.window_bytes = random_.between(1, 4 * kib);
    const std::vector<ClientRank*> ranks(active_clients_.end() - model.ranks(), active_clients_.end());
    for (ClientRank* client : ranks) {
      client->flow_limits = flow_limits;
      client->peers = ranks;
    }
  }

  bool serve(ClientRank& client) {
    DaemonRank& front = daemon_[client.front];
    const auto is_open = [&] { return front.inboxes.contains(client.context); };
    if (!client.is_attached && is_open()) {
      const auto staging = client.wire.pushes ? std::nullopt : std::optional(client.staging);
      const Transport transport = staging ? Transport::shm : Transport::push;
      front.wake().attach({client.context, client.rank, {}, transport, {}, std::ssize(client.staging.bytes)},
                          client.front_end, staging);
      client.is_attached = true;
    }
    if (client.wire.is_cut && is_open() && !std::exchange(client.is_death_reported, true)) {
      front.wake().lose(client.context, client.rank);
      for (ClientRank* other : client.peers) other->kill();  // mpiexec kills the other ranks too.
    }
    const bool has_run = client.run();
    if (!client.is_death_reported && client.wire.has_news_for_front()) front.wake();
    return has_run;
  }

  /// Runs a random choice of most ranks once. Returns whether any of them did something.
  bool run_pass() {
    retire_clients();
    const bool are_done = admitted_ == models_.size() && stream_job_ == nullptr &&
                          std::ranges::all_of(active_clients_, &ClientRank::has_ended);
    if (!has_stopped_ &&
        ((are_done && shared_.callers.empty()) || (stop_odds_ > 0 && random_.one_in(stop_odds_)))) {
      daemon_.back().wake().send_to_coordinator(daemon::StopRequest{"the simulation says so"});
      has_stopped_ = true;
      was_stopped_ = !are_done;
    }
    if (!has_stopped_ && admitted_ < models_.size() && random_.one_in(3)) connect(*models_[admitted_]);
    if (!has_stopped_) operator_->change_daemon(admitted_ < models_.size());
    if (!has_stopped_ && !are_done) operator_->command_contexts(std::span(models_).first(admitted_));
    bool has_worked = false;
    for (ClientRank* client : active_clients_)
      has_worked = (!random_.one_in(4) && serve(*client)) || has_worked;
    for (DaemonRank& rank : daemon_) has_worked = (!random_.one_in(4) && rank.step()) || has_worked;
    // A job's collective calls block each back until all have arrived, so a crew does a job only when all its
    // backs have it.
    bool is_slow = true;
    const Topology& topology = daemon_.front().engine().topology();
    for (daemon::CrewId id = 0; id < std::ssize(topology.crews); ++id) {
      const daemon::Crew& crew = topology.crews[id];
      is_slow = !is_slow;
      if (!std::ranges::all_of(crew.backs, [&](int back) { return daemon_[back].engine().has_job(); }))
        continue;
      if (topology.crew_of(crew.backs.front()) != id) continue;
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
  std::optional<StreamRun> stream_run_;
  const Program* stream_job_ = nullptr;  ///< The latest job of that run, until the run is over.
  std::vector<std::unique_ptr<Program>> models_;
  std::deque<ClientRank> clients_;
  std::vector<ClientRank*> active_clients_;  ///< Those that still run, or whose channel is still open.
  std::size_t admitted_ = 0;
  std::int64_t stop_odds_ = 0;
  bool has_stopped_ = false;
  bool was_stopped_ = false;  ///< The daemon was stopped before the models were done.
  int quiet_passes_ = 0;
  Time last_work_;
  std::optional<Operator> operator_;
  /// That of the model which is connecting.
  std::optional<daemon::Coordinator::ServiceAssignment> assignment_;
};

}  // namespace

void simulate(std::uint64_t seed, bool shows_log, StreamCounts& counts) {
  World(seed, shows_log, counts).run();
}

}  // namespace sluice::internal::simulation
