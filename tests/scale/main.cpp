// sluice-scale [--quick] measures what set-up, a frame and a read cost each rank, at several numbers of
// clients. It fails if a count grows where it must not. Times are only reported.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <iostream>
#include <numeric>

#include "tests/scale/cluster.hpp"
#include "tests/simulation/random.hpp"

namespace sluice::internal::scale {
namespace {

using simulation::expect_that;

constexpr int clients_per_front = 128;
constexpr std::int64_t levels = 72;
constexpr int deep_fields = 2;
constexpr int flat_fields = 20;
constexpr int float_code = static_cast<int>(Type::f32);

struct Grid {
  std::string name;
  std::int64_t cells = 0;
  std::string dimensions;
  std::function<client::Cells(int rank)> cells_of;
};

std::int64_t root_of(std::int64_t square) { return std::llround(std::sqrt(square)); }

Grid tiles(std::string name, std::int64_t side, int clients) {
  const auto cells_of = [side, across = root_of(clients)](int rank) {
    const auto edge = [&](std::int64_t index) { return side * index / across; };
    const std::array start{edge(rank / across), edge(rank % across)};
    const std::array count{edge(rank / across + 1) - start[0], edge(rank % across + 1) - start[1]};
    return client::Cells::from_blocks({{"y", side}, {"x", side}}, start, count);
  };
  return {std::move(name), side * side, "y x", cells_of};
}

/// Assigns the columns to the ranks at random. No real decomposition is worse than that.
Grid columns(std::int64_t count, int clients) {
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  simulation::Random(0).shuffle(order);
  const auto cells_of = [order, count, clients](int rank) {
    const std::int64_t first = count * rank / clients;
    return client::Cells::from_indices({{"ncol", count}},
                                       std::span(order).subspan(first, count * (rank + 1) / clients - first));
  };
  return {"scattered", count, "ncol", cells_of};
}

struct Costs {
  Cluster::Cost setup;
  Cluster::Cost frame;
  Cluster::Cost read;
};

Costs measure(const Grid& grid, int clients) {
  // Ids are the same on every rank.
  Id layout = 0;
  Id history = 0;
  std::array<Id, deep_fields + flat_fields> variables{};
  std::vector<std::int64_t> held(clients);
  std::vector<float> values(2 * levels * grid.cells / clients);
  const auto cluster = Cluster::of(clients, clients / clients_per_front);

  const auto set_up = [&](client::Context& context, int rank) {
    context.open_context();
    layout = context.define_layout([&] {
      auto cells = std::make_shared<client::Cells>(grid.cells_of(rank));
      held[rank] = cells->map.held();
      return client::Layout(std::move(cells), {});
    });
    history = context.define_collection("history", FileOverrides{});
    context.define_dimension(history, {"lev", levels});
    for (int i = 0; i < std::ssize(variables); ++i) {
      variables.at(i) =
          context.define_variable(history, cat('v', i), Type::f32,
                                  cat(i < deep_fields ? "time lev " : "time ", grid.dimensions), layout);
    }
  };
  const auto write = [&](client::Context& context, int rank) {
    context.begin(history, "/history.nc", next_record);
    for (int i = 0; i < std::ssize(variables); ++i)
      context.put(variables.at(i), float_code, values.data(), held[rank] * (i < deep_fields ? levels : 1));
    context.wait(context.commit(history));
  };
  const auto read = [&](client::Context& context, int rank) {
    context.wait(
        context.prefetch({"/forcing.nc", "v0", 0}, {.decoding = {Type::f32}},
                         {layout, std::as_writable_bytes(std::span(values)).data(), held[rank] * levels}));
  };

  Costs costs{cluster->run(set_up)};
  cluster->run(write);  // The first frame also carries the schema, so it is not measured.
  costs.frame = cluster->run(write);
  cluster->run(read);  // The first read also carries the tables for reading.
  costs.read = cluster->run(read);
  cluster->run([](client::Context& context, int /*rank*/) { context.disconnect(); });
  expect_that(costs.frame.elements == grid.cells * (deep_fields * levels + flat_fields),
              "a frame is not whole");
  return costs;
}

double in_ms(Duration length) { return std::chrono::duration<double, std::milli>(length).count(); }
double in(std::int64_t unit, std::int64_t size_bytes) {
  return static_cast<double>(size_bytes) / static_cast<double>(unit);
}

void print(const Grid& grid, int clients, const Costs& costs) {
  for (const auto& [phase, cost] :
       {std::pair("set-up", costs.setup), {"frame", costs.frame}, {"read", costs.read}}) {
    std::cout
        << fmt::format(
               "{:<10}{:>8}{:>9} {:<7}{:>9} |{:>9}{:>8.2f}{:>7.0f} |{:>9}{:>8}{:>8.1f}{:>7.1f}{:>7.1f}\n",
               grid.name, clients, grid.cells, phase, cost.messages, cost.client.messages,
               in_ms(cost.mean_client_work), in(kib, cost.client.heap_bytes), cost.daemon.messages,
               cost.daemon.client_peers.size(), in_ms(cost.daemon.work), in(mib, cost.daemon.heap_bytes),
               in(mib, cost.daemon.peak_heap_bytes))
        << std::flush;
  }
}

void check(const Grid& grid, const Costs& costs, const Costs& smallest) {
  for (const auto phase : {&Costs::setup, &Costs::frame, &Costs::read}) {
    const Cluster::Cost& cost = costs.*phase;
    const Meter& before = (smallest.*phase).client;
    // Rounds hold whole planes, so a larger run may need one more round and its answer.
    expect_that(cost.client.messages <= before.messages + 2, "a client's messages grow with the clients");
    expect_that(cost.client.heap_bytes <= before.heap_bytes + kib,
                "a client's memory grows with the clients");
    expect_that(cost.daemon.client_peers.size() <= clients_per_front,
                "a rank hears from other fronts' clients");
  }
  // An entry is a run and its index, and a vector may have room for as many again.
  expect_that(costs.setup.daemon.heap_bytes <= 48 * grid.cells + mib, "a table has more entries than cells");
}

void run(bool is_quick) {
  const std::vector<int> sizes = is_quick ? std::vector{1024, 4096} : std::vector{1024, 4096, 16384};
  const std::int64_t cells = is_quick ? 48'602 : 777'602;  // These are E3SM's ne30 and ne120 grids.
  const std::vector<std::function<Grid(int)>> grids{
      [&](int clients) { return tiles("blocks", root_of(cells), clients); },
      [&](int clients) { return columns(cells, clients); },
      [&](int clients) { return tiles("growing", (is_quick ? 11 : 14) * root_of(clients), clients); }};
  std::cout << fmt::format("{:<44} | {:<23} | {}\n", "", "one client", "the busiest daemon rank")
            << "grid       clients    cells phase   messages | messages      ms    KiB | messages clients    "
               "  ms    MiB   peak\n";
  for (const auto& make : grids) {
    std::optional<Costs> smallest;
    for (const int clients : sizes) {
      const Grid grid = make(clients);
      const Costs costs = measure(grid, clients);
      print(grid, clients, costs);
      if (!smallest) smallest = costs;
      check(grid, costs, *smallest);
    }
  }
  std::cout << "no client's cost grows\n";
}

}  // namespace
}  // namespace sluice::internal::scale

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const bool is_quick = arguments == std::vector<std::string>{"--quick"};
    if (!is_quick && !arguments.empty()) throw std::invalid_argument("usage: sluice-scale [--quick]");
    sluice::internal::scale::run(is_quick);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
