#include <algorithm>
#include <limits>
#include <thread>
#include <utility>

#include "daemon/core/files/stripes.hpp"
#include "daemon/lead/context_stats.hpp"
#include "protocol/base/arena.hpp"
#include "protocol/base/bulk_copy.hpp"
#include "protocol/channel/shm_channel.hpp"
#include "protocol/model/conversion.hpp"
#include "protocol/model/hyperslab.hpp"
#include "protocol/platform/os/shared_memory.hpp"
#include "tests/simulation/random.hpp"
#include "tests/unit/checks.hpp"

using namespace sluice::internal;
using namespace std::chrono_literals;

using simulation::Random;

namespace {

template <class To, class From>
To converted(Type from, From value, Type to) {
  To result{};
  const Bytes fill = default_fill(to);
  Conversion(from, to, fill.data())(reinterpret_cast<std::byte*>(&value), 1, 1,
                                    reinterpret_cast<std::byte*>(&result));
  return result;
}

}  // namespace

TEST_CASE("conversion is exact at the edges of each range") {
  CHECK(converted<std::int64_t>(Type::f64, -0x1p63, Type::i64) == std::numeric_limits<std::int64_t>::min());
  CHECK_THROWS(converted<std::int64_t>(Type::f64, 0x1p63, Type::i64));
  CHECK(converted<std::uint64_t>(Type::f64, 0x1p63, Type::u64) == std::uint64_t{1} << 63U);
  CHECK_THROWS(converted<std::uint64_t>(Type::f64, 0x1p64, Type::u64));
  CHECK_THROWS(converted<std::int32_t>(Type::f32, 0x1p31F, Type::i32));
  CHECK(converted<std::uint8_t>(Type::f32, -0.4F, Type::u8) == 0);
  CHECK_THROWS(converted<std::uint8_t>(Type::f32, 255.6F, Type::u8));
  CHECK_THROWS(converted<std::uint32_t>(Type::i8, std::int8_t{-1}, Type::u32));
  CHECK_THROWS(converted<std::int64_t>(Type::u64, ~std::uint64_t{0}, Type::i64));
  CHECK_THROWS(converted<std::int32_t>(Type::f64, std::numeric_limits<double>::infinity(), Type::i32));
  CHECK(converted<float>(Type::f64, double{std::numeric_limits<float>::max()}, Type::f32) ==
        std::numeric_limits<float>::max());
  CHECK_THROWS(converted<float>(Type::f64, -3.5e38, Type::f32));
}

TEST_CASE("a bulk copy moves exactly its bytes, at any alignment") {
  Random random(1);
  Bytes from(300 * kib);
  for (std::byte& byte : from) byte = static_cast<std::byte>(random.between(1, 255));
  for (int trial = 0; trial < 200; ++trial) {
    const std::int64_t size = random.between(0, trial % 2 == 0 ? 300 : 200 * kib);
    const std::int64_t source = random.between(0, 99);
    const std::int64_t target = random.between(0, 99);
    Bytes to(from.size());
    Bytes expected = to;
    std::copy_n(from.begin() + source, size, expected.begin() + target);
    bulk_copy(&to[target], &from[source], size);
    REQUIRE((to == expected));
  }
}

TEST_CASE("boxes cover exactly their range, in order") {
  Random random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    Variable variable{.dimensions = {{"time", unlimited}}};
    for (std::int64_t d = random.between(0, 4); d > 0; --d)
      variable.dimensions.push_back({"d", random.between(1, 5)});
    const std::int64_t first = random.between(0, variable.geometry().elements() - 1);
    const Range range{first, random.between(1, variable.geometry().elements() - first)};
    std::int64_t next = range.first;
    const auto boxes = Hyperslab::of(variable.record_shape()).boxes(range);
    for (const Hyperslab& box : boxes) {
      REQUIRE(box.fits(variable.record_shape()));
      std::vector<std::int64_t> positions{0};
      for (std::size_t d = 0; d < box.start.size(); ++d) {
        for (const std::int64_t position : std::exchange(positions, {})) {
          for (std::int64_t i = 0; i < box.count[d]; ++i)
            positions.push_back(position * variable.record_shape()[d].length + box.start[d] + i);
        }
      }
      REQUIRE(box.elements() == std::ssize(positions));
      for (const std::int64_t position : positions) REQUIRE(position == next++);
    }
    REQUIRE(next == range.end());
    REQUIRE(boxes.size() <= 2 * variable.dimensions.size());
  }
}

TEST_CASE("subtracting hyperslabs leaves each other element once") {
  Random random(5);
  const std::vector<Dimension> shape{{"a", 4}, {"b", 3}, {"c", 5}};
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Hyperslab> rest{Hyperslab::of(shape)};
    std::vector<int> expected(60, 1);
    for (int i = 0; i < 3; ++i) {
      Hyperslab part;
      for (const Dimension& dimension : shape) {
        part.start.push_back(random.between(0, dimension.length - 1));
        part.count.push_back(random.between(1, dimension.length - part.start.back()));
      }
      subtract(rest, part);
      for (const Range row : part.rows(shape)) std::fill_n(expected.begin() + row.first, row.count, 0);
    }
    std::vector<int> found(60);
    for (const Hyperslab& box : rest) {
      for (const Range row : box.rows(shape)) {
        for (std::int64_t at = row.first; at < row.end(); ++at) ++found[at];
      }
    }
    REQUIRE(found == expected);
  }
}

TEST_CASE("the backs' batches cover a NetCDF-4 round once, and each is within one chunk") {
  simulation::Random random(GENERATE(range(0, 50)));
  const Variable variable{
      "T",
      Type::f64,
      {{"z", random.between(1, 5)}, {"y", random.between(1, 900)}, {"x", random.between(1, 900)}}};
  const Chunking chunking(variable);
  const std::int64_t first = random.between(0, variable.geometry().elements() - 1);
  const Round round{1, {{0, {first, random.between(1, variable.geometry().elements() - first)}}}};
  const std::int64_t backs = random.between(1, 5);
  const daemon::Stripes stripes(round, {.options = {Format::netcdf4}, .variables = {variable}}, backs, gib);
  std::int64_t next = first;
  for (std::int64_t batch = 0; batch < backs * stripes.batches(); ++batch) {
    for (const auto& [slab, part] : stripes.batch(batch / stripes.batches(), batch % stripes.batches())) {
      CHECK(std::exchange(next, part.end()) == part.first);
      CHECK(chunking.index_of(part.first) == chunking.index_of(part.end() - 1));
      CHECK((part.first == first || part.first == chunking.start_of(chunking.index_of(part.first))));
    }
  }
  CHECK(next == round.slabs.front().range.end());
}

TEST_CASE("an arena never lends a byte twice, and gets all of them back") {
  Random random(3);
  Arena arena(64 * kib);
  std::vector<Extent> lent;
  for (int step = 0; step < 5000; ++step) {
    if (const auto extent = arena.allocate(random.between(1, 9 * kib))) {
      REQUIRE(extent->end() <= 64 * kib);
      REQUIRE(std::ranges::none_of(
          lent, [&](Extent other) { return other.offset < extent->end() && extent->offset < other.end(); }));
      lent.push_back(*extent);
    }
    random.shuffle(lent);
    for (; !lent.empty() && random.one_in(2); lent.pop_back()) arena.release(lent.back());
  }
  for (const Extent& extent : lent) arena.release(extent);
  CHECK(arena.allocate(64 * kib));
}

TEST_CASE("an shm channel carries messages of any size, in order, between threads") {
  const auto memory = os::SharedMemory::create(ShmChannel::header_bytes + 4 * kib);
  os::Doorbell& doorbell = os::Doorbell::at(memory.bytes().data() + ShmChannel::header_bytes);
  const auto message = [](int number) {
    return Bytes(number % 50 == 0 ? 700 * kib + number : number % 7, static_cast<std::byte>(number));
  };
  constexpr int messages = 500;
  const std::jthread sender([&] {
    ShmChannel client(ShmChannel::End::client, memory.bytes().data(), doorbell);
    for (int number = 0; number < messages; ++number) client.send(message(number));
    for (const Time start = now(); client.progress().sending && now() < start + 1min;) client.sleep({});
  });
  ShmChannel front(ShmChannel::End::front, memory.bytes().data(), doorbell);
  int number = 0;
  for (const Time start = now(); number < messages && now() < start + 1min;) {
    const auto received = front.receive();
    if (received) CHECK((*received == message(number++)));
    if (!received) front.sleep({});
  }
  CHECK(number == messages);
}

TEST_CASE("the report names what limited the run, and what would help") {
  const auto report = [](Usage usage, Duration writing, Duration fronts, bool is_attached = false) {
    daemon::ContextStats context_stats({.is_attached = is_attached, .buffer_bytes = 4 * mib});
    context_stats.note_call({.task = Call{Begin{}}}, {}, Time(0s));
    context_stats.note_call({.task = Call{Commit{}}}, usage, Time(9s));
    context_stats.note_front(fronts);
    context_stats.note_done({.task = Call{Round{}}, .size_bytes = 2'000'000}, {.busy = writing}, Time(10s));
    return context_stats.report("m", Time(10s));
  };
  const Usage full_buffer{.waiting_for_buffer = 4s};
  CHECK_THAT(report({}, 2s, 0s), ContainsSubstring("limited by  nothing") && ContainsSubstring("1.0 MB/s"));
  CHECK_THAT(report(full_buffer, 9s, 1s), ContainsSubstring("the file system: the backs were writing 90%"));
  CHECK_THAT(report(full_buffer, 3s, 9s), ContainsSubstring("the fronts, busy 90%"));
  CHECK_THAT(report(full_buffer, 3s, 1s), ContainsSubstring("Raise client.buffer above its 4 MiB"));
  CHECK_THAT(report({.waiting_for_window = 4s}, 3s, 1s),
             ContainsSubstring("the number of calls") && !ContainsSubstring("client.buffer"));
  CHECK_THAT(report({.waiting_for_tickets = 4s}, 3s, 1s), ContainsSubstring("waits for tickets, 40%"));
  CHECK_THAT(report({}, 9s, 0s, true),
             ContainsSubstring("running attached") && !ContainsSubstring("daemon ranks"));
}

TEST_CASE("the report of a context that only reads counts its reading") {
  daemon::ContextStats context_stats({});
  context_stats.note_call({.task = Call{Read{}}}, {.waiting_for_tickets = 5s}, Time(0s));
  CHECK_THAT(context_stats.report("m", Time(1s)), ContainsSubstring("limited by  nothing"));
  context_stats.note_call({.task = Call{Read{}}}, {.waiting_for_tickets = 14s}, Time(9s));
  context_stats.note_done({.task = daemon::ReadSlab{}}, {.busy = 8s}, Time(10s));
  CHECK_THAT(context_stats.report("m", Time(10s)), ContainsSubstring("the backs were reading 80%"));
}

TEST_CASE("a user's text cannot forge a log line") { CHECK(quote("a\n\x1b[0m é") == "'a\\x0a\\x1b[0m é'"); }
