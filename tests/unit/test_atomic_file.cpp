// A file that changes only from one commit to the next, against a plain string.
#include <random>

#include "daemon/storage/durability/atomic_file.hpp"
#include "tests/unit/checks.hpp"

using namespace sluice::internal;
using sluice::internal::daemon::AtomicFile;
using sluice::internal::daemon::roll_back;

TEST_CASE("an atomic file shows its changes at once, stores them at a commit, and can undo one") {
  std::mt19937 random(7);  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed): the test must repeat.
  const auto below = [&](std::size_t end) { return static_cast<std::int64_t>(random() % end); };
  const auto descriptor = os::Descriptor::temporary(std::filesystem::temp_directory_path() / "atomic");
  std::string expected(10'000, 'a');
  descriptor.write_at(0, expected);
  for (int round = 0; round < 40; ++round) {
    AtomicFile file(descriptor);
    const std::string committed = expected;
    for (int change = 0; change < 5; ++change) {
      const std::int64_t offset = below(expected.size() + 100);
      const std::string bytes(1 + below(9000), static_cast<char>('b' + change + 5 * (round % 4)));
      file.write(offset, bytes);
      expected.resize(std::max(expected.size(), offset + bytes.size()));
      expected.replace(offset, bytes.size(), bytes);
      const std::int64_t first = below(expected.size());
      std::string found(expected.size() - first + 3, '?');
      file.read(first, found);
      REQUIRE(found == expected.substr(first) + std::string(3, '\0'));
    }
    REQUIRE(descriptor.read_at(0, std::ssize(committed)) == committed);
    std::string saved;
    file.commit(std::ssize(expected), {.save = [&](std::string_view old) {
                  REQUIRE(descriptor.read_at(0, std::ssize(committed)) == committed);
                  saved = old;
                }});
    REQUIRE(descriptor.read_at(0, descriptor.size_bytes()) == expected);
    roll_back(descriptor, saved);
    expected.replace(0, committed.size(), committed);
    REQUIRE(descriptor.read_at(0, descriptor.size_bytes()) == expected);
  }
}

TEST_CASE("the old bytes in a journal have a fixed format, and are checked before any is used") {
  const auto descriptor = os::Descriptor::temporary(std::filesystem::temp_directory_path() / "atomic");
  descriptor.write_at(0, "0123456789");
  for (const char* bad : {"1 1\nx9 2\nab", "1 1\nx2 5\nab", "1 1\nx2", "1 1\nx-1 1\na"})
    REQUIRE(attempt([&] { roll_back(descriptor, bad); }));
  REQUIRE(descriptor.read_at(0, 20) == "0123456789");
  roll_back(descriptor, "0 2\na\n8 2\nbc");
  REQUIRE(descriptor.read_at(0, 20) == "a\n234567bc");
}
