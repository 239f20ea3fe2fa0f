// The vector loops, the choice among copies, and the assembly of scattered pieces.
#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "daemon/core/files/assembly.hpp"
#include "protocol/base/copy_chooser.hpp"
#include "protocol/base/simd.hpp"
#include "protocol/channel/shm_channel.hpp"
#include "protocol/model/conversion.hpp"
#include "protocol/platform/os/shared_memory.hpp"
#include "tests/simulation/random.hpp"
#include "tests/unit/checks.hpp"

namespace sluice::internal {
namespace {

Bytes random_bytes(simulation::Random& random, std::int64_t size) {
  Bytes bytes(size);
  for (std::byte& each : bytes) each = static_cast<std::byte>(random.between(0, 255));
  return bytes;
}

TEST_CASE("a streamed copy is exact at any size and alignment") {
  simulation::Random random(1);
  const Bytes from = random_bytes(random, 50 * kib);
  for (int trial = 0; trial < 200; ++trial) {
    const std::int64_t size = random.between(0, trial % 3 == 0 ? 200 : 49 * kib);
    const std::int64_t source = random.between(0, 99);
    const std::int64_t target = random.between(0, 99);
    Bytes to(from.size());
    Bytes expected = to;
    std::memcpy(&expected[target], &from[source], size);
    simd::stream(&to[target], &from[source], size, trial % 2 == 0 ? 1 : 4);
    REQUIRE(std::memcmp(to.data(), expected.data(), to.size()) == 0);
  }
}

TEST_CASE("swapping reverses each value, and nothing beyond them") {
  simulation::Random random(2);
  for (const std::int64_t size : {1, 2, 4, 8}) {
    for (std::int64_t count = 0; count < 70; ++count) {
      Bytes values = random_bytes(random, (count + 2) * size);
      Bytes expected = values;
      for (std::int64_t i = 0; i < count; ++i)
        std::reverse(&expected[1 + i * size], &expected[1 + (i + 1) * size]);
      Bytes copy = values;
      simd::copy_swapped(&copy[1], &values[1], count, size);
      simd::copy_swapped(&values[1], &values[1], count, size);
      REQUIRE((copy == expected && values == expected));
    }
  }
}

TEST_CASE("doubles become the nearest floats, and only a finite one can be out of range") {
  for (std::size_t at = 0; at < 37; ++at) {
    std::vector<double> doubles(37);
    std::iota(doubles.begin(), doubles.end(), 0.1);
    std::vector<float> floats(doubles.size());
    const Bytes fill = default_fill(Type::f32);
    const auto run = [&](double value) {
      doubles[at] = value;
      Conversion(Type::f64, Type::f32, fill.data())(reinterpret_cast<const std::byte*>(doubles.data()), 1, 37,
                                                    reinterpret_cast<std::byte*>(floats.data()));
      return std::ranges::equal(doubles, floats, {}, [](double each) { return static_cast<float>(each); });
    };
    CHECK(run(1e-42));
    CHECK(run(-std::numeric_limits<double>::infinity()));
    CHECK_THROWS_AS(run(-1e39), Error);
  }
}

TEST_CASE("the fastest copy wins its trial despite outliers, until the next trial") {
  using Method = CopyChooser::Method;
  CopyChooser chooser;
  for (const Method fastest : {Method::memcpy, Method::stream_four_pages, Method::stream}) {
    REQUIRE(chooser.is_in_trial());
    for (int sample = 0; chooser.is_in_trial(); ++sample) {
      const int microseconds = chooser.method() != fastest ? 20 : (sample % 4 == 0 ? 5000 : 10);
      chooser.note_sample(100 * kib, std::chrono::microseconds(microseconds));
    }
    chooser.note_copy(CopyChooser::bytes_between_trials - 1);
    CHECK((chooser.method() == fastest && !chooser.is_in_trial()));
    chooser.note_copy(1);
  }
}

TEST_CASE("index lists with gaps and holes are assembled in file order, and in either byte order") {
  simulation::Random random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t cells = random.between(2, 200);
    const std::int64_t planes = random.between(1, 11);
    const Variable variable{.type = trial % 2 == 0 ? Type::f32 : Type::f64,
                            .dimensions = {{"level", planes}, {"cell", cells}},
                            .layout_first = 1,
                            .layout_end = 2};
    const std::int64_t size = size_of(variable.type);
    Bytes expected(planes * cells * size);
    repeat(variable.fill(), planes * cells, expected.data());
    std::vector<std::int32_t> order(cells);
    std::iota(order.begin(), order.end(), 0);
    random.shuffle(order);
    std::vector<CellMap> maps;
    std::vector<Bytes> pieces;
    for (const std::int64_t first : {std::int64_t{0}, cells / 2}) {
      HeldCells held{{}, {order.begin() + first, order.begin() + first + cells / 2}};
      for (std::int32_t& cell : std::span(held.list).subspan(1)) cell = random.one_in(9) ? -1 : cell;
      for (std::int32_t cell = 0; cell < cells; ++cell) {
        if (std::ranges::count(held.list, cell) > 0) append_run(held.runs, {cell, 1});
      }
      const Bytes& piece = pieces.emplace_back(random_bytes(random, planes * (cells / 2) * size));
      for (std::int64_t i = 0; i < planes * (cells / 2); ++i) {
        if (const std::int64_t cell = held.list[i % (cells / 2)]; cell >= 0)
          std::memcpy(&expected[(i / (cells / 2) * cells + cell) * size], &piece[i * size], size);
      }
      maps.emplace_back(held, cells);
    }
    const Range all{0, planes * cells};
    const std::vector<daemon::Source> sources{{maps.data(), all, pieces[0].data()},
                                              {&maps[1], all, pieces[1].data()}};
    Bytes found(expected.size());
    Bytes scratch;
    daemon::assemble(variable, variable.geometry(), sources, all, found.data(), ByteOrder::host, scratch);
    REQUIRE((found == expected));
    for (std::byte* value = expected.data(); value < expected.data() + expected.size(); value += size)
      std::reverse(value, value + size);
    daemon::assemble(variable, variable.geometry(), sources, all, found.data(), ByteOrder::swapped, scratch);
    REQUIRE((found == expected));
  }
}

TEST_CASE("quiet messages wait for an ordinary one, or for a pause") {
  const auto memory = os::SharedMemory::create(ShmChannel::header_bytes + 4 * kib);
  os::Doorbell& doorbell = os::Doorbell::at(memory.bytes().data() + ShmChannel::header_bytes);
  ShmChannel client(ShmChannel::End::client, memory.bytes().data(), doorbell);
  ShmChannel front(ShmChannel::End::front, memory.bytes().data(), doorbell);
  client.send_quietly(Bytes(1));
  CHECK(!front.receive());
  client.send(Bytes(2));
  client.send_quietly(Bytes(3));
  CHECK(front.receive().value().size() == 1);
  CHECK(front.receive().value().size() == 2);
  CHECK(!front.receive());
  for (const Time start = now(); now() - start < std::chrono::milliseconds(20);) front.sleep({});
  CHECK(front.receive().value().size() == 3);
}

}  // namespace
}  // namespace sluice::internal
