// How a daemon shares out its ranks, and their time.
#include <algorithm>

#include "daemon/coordinator/coordinator.hpp"
#include "daemon/lead/lead.hpp"
#include "tests/unit/checks.hpp"

using namespace sluice::internal;
using namespace std::chrono_literals;

namespace {

using namespace sluice::internal::daemon;
using Ranks = std::vector<int>;

Service only_service(std::vector<int> nodes, Topology::Spec spec = {}) {
  return Topology::assign(std::move(nodes), {std::move(spec)}).services.at(0);
}

/// A lead whose backs do a job only when they are told to.
class Bench {
 public:
  explicit Bench(int crews)
      : topology_(Topology::assign(std::vector<int>(crews + 1), {{.backs_per_node = crews, .crew_size = 1}})),
        lead_(topology_, topology_.services[0], {.memory_bytes = gib}, now, actions_) {}

  void connect(ContextId context) { lead_.admit({context, "m", {1}, {Transport::shm}, mib}); }
  void call(ContextId context, const Call& call) { receive(StepReady{context, 0, {0, {call}}}); }
  void write(ContextId context, const std::string& path, int rounds) {
    call(context, Begin{1, path, 0, Schema{.variables = {{"T", Type::f32, {{"x", 8}}}}}});
    for (int i = 0; i < rounds; ++i) call(context, Round{1, {{0, {0, 8}}}});
    call(context, Commit{1});
    call(context, Close{1});
  }
  void receive(ToLead message) {
    lead_.receive(std::move(message));
    lead_.advance();
  }
  /// Gives those that the crew did, which are all that it gets, up to `most`.
  std::vector<Job> work(CrewId crew, std::size_t most = SIZE_MAX) {
    std::vector<Job> done;
    while (done.size() < most) {
      const auto next = std::ranges::find_if(actions_, [&](const Action& action) {
        return std::holds_alternative<Send>(action) && std::get<Send>(action).rank == crew + 1;
      });
      if (next == actions_.end()) break;
      done.push_back(std::get<Job>(std::get<ToBack>(std::get<Send>(*next).message)));
      actions_.erase(next);
      receive(JobDone{done.back().number});
    }
    return done;
  }

 private:
  Topology topology_;
  Actions actions_;
  Lead lead_;
};

}  // namespace

TEST_CASE("half of each node's ranks are backs") {
  CHECK(Topology::assign({0}, {{}}).role_of(0) == "front+back");
  CHECK(only_service({0, 0, 0}).backs == Ranks{1, 2});
  CHECK(only_service({0, 1, 0, 1}).backs == Ranks{2, 3});
  CHECK(only_service({0, 1, 2}).fronts == Ranks{0, 2});
  CHECK(only_service({0, 0, 0, 0}, {.backs_per_node = 1}).fronts == Ranks{0, 1, 2});
}

TEST_CASE("services get consecutive ranks, and crews span the nodes") {
  const Topology topology = Topology::assign({0, 0, 0, 1, 1, 1, 1, 1, 1}, {{"a", 6, {}, 2}, {"b"}, {"c"}});
  CHECK(topology.services[0].fronts == Ranks{0, 3});
  CHECK(topology.crews[0].backs == Ranks{1, 4});
  CHECK(topology.crews[1].backs == Ranks{2, 5});
  CHECK(topology.service_of(7).name == "b");
  CHECK(topology.role_of(8) == "front+back");
  CHECK_THROWS_WITH(Topology::assign({0, 0, 0}, {{"a", 2}, {"b", 2}}),
                    ContainsSubstring("needs 4 daemon ranks, but 3"));
  CHECK_THROWS_WITH(Topology::assign({0, 0}, {{"a", 2}, {"b"}}), ContainsSubstring("at least 3"));
}

TEST_CASE("a context without a choice gets the service with the fewest ranks for each back") {
  const Topology topology = Topology::assign(std::vector<int>(6), {{"big", 4}, {"small", 2}});
  Actions actions;
  Time time;
  Coordinator coordinator(topology, {}, [&] { return time; }, actions);
  std::vector<std::size_t> chosen;
  for (int i = 0; i < 6; ++i)
    chosen.push_back(topology.position_of(coordinator.assign_service({"", 4}).value().service.name));
  CHECK(chosen == std::vector<std::size_t>{0, 1, 0, 0, 1, 0});
  coordinator.receive(ContextAdmitted{1, "stays", 0, 4});
  time += 1min;  // The others never entered.
  CHECK(coordinator.assign_service({"", 1}).value().service.name == "small");
  CHECK(coordinator.assign_service({"", 1}).value().service.name == "small");
  CHECK_THROWS_WITH(coordinator.assign_service({"smal", 1}), ContainsSubstring("did you mean 'small'"));
}

TEST_CASE("a context that floods gets every other job, and no more") {
  Bench bench(1);
  bench.connect(1);
  bench.connect(2);
  bench.write(1, "/flood", 1000);
  bench.write(2, "/modest", 20);
  const std::vector<Job> jobs = bench.work(0, 5 + 2 * 23);
  CHECK(std::ranges::count(jobs, 2, [](const Job& job) { return job.participants.context; }) == 23);
}

TEST_CASE("a later file is written while an earlier one's crew is stuck, but gets its name after it") {
  Bench bench(2);
  bench.connect(1);
  bench.write(1, "/first", 100);
  bench.write(1, "/second", 100);
  CHECK(bench.work(1).size() == 102);
  CHECK(bench.work(0).size() == 103);
  const std::vector<Job> rest = bench.work(1);
  REQUIRE(rest.size() == 1);
  CHECK(call_of<Close>(rest[0].task) != nullptr);
}

TEST_CASE("a path that is still being closed stays with its crew") {
  Bench bench(2);
  bench.connect(1);
  bench.write(1, "/folder/same", 10);
  bench.write(1, "/link/same", 10);
  CHECK(bench.work(1).empty());
  CHECK(bench.work(0).size() == 26);
}

TEST_CASE("a line that every rank says comes out once, and one that few say after a while") {
  LogAggregator log_aggregator(3, 2s);
  const Time start;
  const auto say = [&](int rank, const char* text) {
    log_aggregator.add({1, {Severity::info, text}, rank}, start);
  };
  for (const int rank : {2, 0, 1}) {
    say(rank, "step");
    if (rank == 2) say(rank, "odd\n");
    say(rank, "step 2");
  }
  CHECK(describe(log_aggregator.take_due(start).value()) == "step (3 times)");
  CHECK_FALSE(log_aggregator.take_due(start + 1s));
  CHECK(describe(log_aggregator.take_due(start + 2s).value()) == "rank 2: odd\\x0a");
  CHECK(describe(log_aggregator.take_due(start + 2s).value()) == "step 2 (3 times)");
  CHECK_FALSE(log_aggregator.take_due(Time::max()));
}

TEST_CASE("a failed context's slabs are still read, so that its front gets its inbox back") {
  Bench bench(1);
  bench.connect(1);
  bench.receive(ContextFailed{1, {Code::aborted, "rank 0 aborted"}});
  bench.receive(SlabRequest{.participants = {1}, .number = 1});
  const std::vector<Job> jobs = bench.work(0);
  REQUIRE(jobs.size() == 1);
  CHECK(std::holds_alternative<ReadSlab>(jobs.front().task));
}
