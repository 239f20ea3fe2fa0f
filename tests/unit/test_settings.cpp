#include "config/parser/load.hpp"
#include "protocol/base/units.hpp"
#include "protocol/time/path_template.hpp"
#include "tests/unit/checks.hpp"

using namespace sluice::internal;
using namespace std::chrono_literals;

namespace {

sluice::internal::config::Settings from(const std::string& yaml, std::vector<std::string> assignments = {}) {
  return sluice::internal::config::load({"io.yaml", yaml, std::move(assignments)});
}

}  // namespace

TEST_CASE("durations mean what people mean") {
  for (const char* day :
       {"1 day", "1d", "24 h", "24H", " 1440 min ", "86400", "0.5 days 12 hours", "1\u00a0day", "8.64e4 s"}) {
    CHECK(parse_duration(day) == 24h);
  }
  CHECK(parse_duration("0.1 s") == 100ms);
  CHECK(parse_duration("250us") == 250us);
  CHECK_THROWS_WITH(parse_duration("1 m"), ContainsSubstring("ambiguous") && ContainsSubstring("min"));
  CHECK_THROWS_WITH(parse_duration("1,5 s"), ContainsSubstring("decimal point"));
  for (const char* bad : {"", "s", "-1 s", "nan", "inf s", "1 fortnight", "1 h 30", "1e30 d", "5 MB"}) {
    CHECK_THROWS_AS(parse_duration(bad), Error);
  }
}

TEST_CASE("periods mean what people mean") {
  const auto [meaning, spellings] = GENERATE(table<std::string, std::vector<std::string>>({
      {"1 day", {"1 day", "1d", "24 h", "Daily", "day", "86400 s", "0.5 days 12 hours", "1\u00a0DAY"}},
      {"90 minutes", {"1.5 h", "1 h 30 min", "0.0625 d"}},
      {"100 milliseconds", {"0.1 s", "1e5 us"}},
      {"14 days", {"2 weeks"}},
      {"6 months", {"6mo", "0.5 years"}},
      {"100 years", {"100y", "10 decades"}},
      {"1 step", {"step", "1 ts"}},
  }));
  for (const std::string& spelling : spellings) CHECK(format_period(parse_period(spelling)) == meaning);
}

TEST_CASE("every day of every calendar has one number") {
  const auto calendar = static_cast<Calendar>(GENERATE(range(0, 6)));
  const std::int32_t year = GENERATE(1, 1580, 1899, 49990);
  const Instant first = instant_of(calendar, {year});
  for (Instant instant = first; instant < first + 1500 * one_day; instant += one_day + 1) {
    const Date date = date_of(calendar, instant);
    REQUIRE(instant_of(calendar, parse_date(format_date(date))) == instant);
  }
}

TEST_CASE("sizes mean what people mean") {
  for (const char* size : {"512MiB", "512 mib", "0.5 GiB", "512M", "536870912", "524288 KiB"})
    CHECK(parse_size(size) == 512 * mib);
  CHECK(parse_size("512 MB") == 512'000'000);
  CHECK_THROWS_WITH(parse_size("1 m"), ContainsSubstring("ambiguous"));
  for (const char* bad : {"", "MiB", "-1", "1 GiB 2", "1 s", "1e30 TB"})
    CHECK_THROWS_AS(parse_size(bad), Error);
  CHECK(format_size(1536) == "1.5 KiB");
  CHECK(format_size(1023 * mib) == "1023 MiB");
}

TEST_CASE("a file from Windows is read like any other") {
  const auto settings = from(
      "\xef\xbb\xbf"
      "client:\r\n  buffer: 64MiB\r\n  transport: Push\r\nfiles:\r\n  sync: yes\r\n  format: CDF-2\r\n");
  CHECK(settings.client.buffer_bytes == 64 * mib);
  CHECK(settings.client.transport == Transport::push);
  CHECK(settings.rules.resolve("any", {}) == FileOptions{Format::cdf2, Existing::refuse, true, {}});
}

TEST_CASE("defaults may be spelled out, and services keep their order") {
  CHECK_NOTHROW(from("server: {connect: port, crew_size: auto, services: {}}\nfiles: {compression: none}\n"));
  const auto services = from("server: {services: {b: {ranks: 6, crew_size: 2}, a: }}").server.services;
  CHECK((services.at(0).name == "b" && services[0].ranks == 6 && services[0].rank_counts.crew_size == 2));
  CHECK((services.at(1).name == "a" && !services[1].ranks));
}

TEST_CASE("an error gives the file, the line and the way out") {
  const auto [yaml, message] = GENERATE(table<std::string, std::string>({
      {"\nsever: {}", "io.yaml:2: sever: unknown key; did you mean 'server'?"},
      {"server:\n  poll:\n    idel: 1 ms", "io.yaml:3: server.poll.idel: unknown key; did you mean 'idle'?"},
      {"buffer: 1 GiB", "io.yaml:1: buffer: unknown key here; did you mean 'client.buffer'?"},
      {"files:\n  sync: no\n  sync: yes", "io.yaml:3: files.sync: duplicate key; it is also on line 2"},
      {"client:\n  buffer: [1, 2]", "io.yaml:2: client.buffer: expected a single value, not a list"},
      {"client: 5", "io.yaml:1: client: expected a map"},
      {"client:\n  buffer:\n", "io.yaml:2: client.buffer: it has no value"},
      {"client:\n  buffer: 0", "io.yaml:2: client.buffer: '0' is out of range"},
      {"server:\n  poll: {control: 0 ms}", "io.yaml:2: server.poll.control: '0 ms' must be longer than zero"},
      {"server:\n  timeout: 1 m", "io.yaml:2: server.timeout: '1 m' is ambiguous"},
      {"server:\n  backs_per_node: 0", "io.yaml:2: server.backs_per_node: '0' is not a whole number from 1"},
      {"collections:\n  h:\n    existing: apend",
       "io.yaml:3: collections.h.existing: 'apend' is not a choice; did you mean 'append'?"},
      {"streams:\n  a:\n    evry: 1 day", "io.yaml:3: streams.a.evry: unknown key; did you mean 'every'?"},
      {"streams:\n  a: {output_freq: 1d}", "streams.a.output_freq: unknown key; did you mean 'every'?"},
      {"streams:\n  a: {colour: red}", "streams.a.colour: unknown key. Valid: context, path, every"},
      {"streams:\n  a:\n    path: {field}_day.nc", "io.yaml:3: this is not valid YAML: YAML takes a brace"},
      {"streams:\n  a: {path: out/{field}.nc}", "put the path in quotes"},
      {"streams:\n  a: {context: ocean, ice}", "streams.a.ice: unknown key, with no value; inside braces"},
      {"streams:\n  a: {path: $SLUICE_UNSET/a.nc}", "variable 'SLUICE_UNSET' is not set"},
      {"streams:\n  a: {path: '${A:-b}/a.nc'}", "only $NAME, ${NAME} and ~"},
      {"streams:\n  a: {path: ~no_such_user/a.nc}", "there is no user 'no_such_user'"},
      {"streams:\n  a: {every: 0 days}", "io.yaml:2: streams.a.every: '0 days' must be longer than zero"},
      {"streams:\n  a: {every: 1 m}", "'1 m' is ambiguous"},
      {"streams:\n  a: {every: 10}", "'10' needs a unit"},
      {"streams:\n  a: {every: 1.5 months}", "not a whole number of months"},
      {"streams:\n  a: {every: 1e9 years}", "is too long"},
      {"streams:\n  a: {split: 3 steps}", "not a number of steps"},
      {"streams:\n  a: {operation: meen}", "did you mean 'mean'?"},
      {"streams:\n  a: {path: '{strat}.nc'}", "unknown placeholder 'strat'; did you mean 'start'?"},
      {"streams:\n  a: {path: '{start:%Q}.nc'}", "has an unknown code"},
      {"streams:\n  a: {path: '{end}.nc'}", "needs a 'split' or an 'end'"},
      {"streams:\n  a: {path: '{start:%Y-%m}.nc', split: 1 day}",
       "io.yaml:2: streams.a: two of its files would collide at '2000-01.nc'"},
      {"streams:\n  a: {path: x.nc}\n  b: {path: ./x.nc}",
       "io.yaml:3: streams.b: stream 'a' and stream 'b' would collide"},
      {"streams:\n  a:\n    fields:\n    - T\n    - {field: T, operation: max}",
       "io.yaml:5: streams.a.fields: two variables would collide"},
      {"streams:\n  a:\n    fields:\n    - {as: T}",
       "io.yaml:4: streams.a.fields: this entry lacks the key 'field'"},
      {"streams:\n  a: {fields: [{field: T, type: float, pack: {scale: 2}}]}",
       "packing needs an integer type"},
      {"streams:\n  a: {fields: [{field: T, pack: {scale: 0}}]}", "pack.scale: it cannot be 0"},
      {"streams:\n  a: {fields: []}", "its list of fields is empty"},
      {"streams:\n  a: {select: {x: '5:2'}}", "selects nothing"},
      {"streams:\n  a: {select: {x: '0:9:0'}}", "a positive stride"},
      {"streams:\n  a: {epoch: 2000-13-01}", "is not a date"},
      {"streams:\n  a: {start: 2001-01-01, end: 2000-01-01}", "is not after its start"},
      {",", "io.yaml:1: this is not valid YAML"},
      {"server:\n\tmemory: 1 GiB", "not tabs"},
      {"log: {}\n---\nlog: {}", "io.yaml:3: a second YAML document"},
      {"files: &loop {<<: *loop}", "too deep"},
      {"log: " + std::string(100000, '['), "too deep"},
  }));
  CHECK_THROWS_WITH(from(yaml), ContainsSubstring(message));
}

TEST_CASE("a group's members are a list, words or ranges") {
  for (const char* members :
       {"[m09, m10, m11]", "m09 m10 m11", "'m09, m10,m11'", "'m{09..11}'", "[m09, 'm{10..11}']"}) {
    CHECK(from(cat("groups: {g: {members: ", members, "}}")).rules.groups.at(0).members ==
          std::vector<std::string>{"m09", "m10", "m11"});
  }
  CHECK(join(from("groups: {g: {members: 'r{1..2}i{1..2}'}}").rules.groups.at(0).members, " ") ==
        "r1i1 r1i2 r2i1 r2i2");
  CHECK_THROWS_WITH(from("groups: {g: {members: 'm{1..9999999}'}}"), ContainsSubstring("1024"));
  CHECK_THROWS_WITH(from("groups: {g: {members: [a, a]}}"), ContainsSubstring("twice"));
}

TEST_CASE("a list needs no brackets") {
  for (const char* list : {"[T, U]", "T, U", "T,U", "T U", "\n    - T, U", "\n      T\n      U"}) {
    const StreamRule rule =
        from(cat("streams:\n  a:\n    context: ", list, "\n    fields: ", list)).streams.at(0);
    CHECK(rule.contexts == std::vector<std::string>{"T", "U"});
    CHECK((rule.content.outputs->size() == 2 && rule.content.outputs->back().field == "U"));
  }
  for (const char* one : {"'sea ice'", "[sea ice]"})
    CHECK(from(cat("streams: {a: {context: ", one, "}}")).streams.at(0).contexts ==
          std::vector<std::string>{"sea ice"});
}

TEST_CASE("a path may have a shell's variables, whose values stay text") {
  setenv("SLUICE_FOLDER", "/a{b}$c", 1);  // NOLINT(concurrency-mt-unsafe)
  setenv("HOME", "/home/me", 1);          // NOLINT(concurrency-mt-unsafe)
  const auto path = [](const std::string& text) {
    const std::string given = from("streams: {s: {path: '" + text + "'}}").streams.at(0).path.value();
    return PathTemplate(given).expand({"c", "s"}, Calendar::noleap, 0, 0);
  };
  CHECK(path("$SLUICE_FOLDER/{stream}.nc") == "/a{b}$c/s.nc");
  CHECK(path("${SLUICE_FOLDER}_x.nc") == "/a{b}$c_x.nc");
  CHECK(path("~/a~.nc") == "/home/me/a~.nc");
  CHECK(path("$$HOME/a$.nc") == "$HOME/a$.nc");
  const auto server = from("server: {contact: ~/c, listen: LOCAL}").server;
  CHECK((server.contact == "/home/me/c" && server.listen == "local"));
}

TEST_CASE("--set wins over the file, and takes its value as it stands") {
  const auto settings = from("server: {memory: 2 GiB, timeout: 1 s}",
                             {"server.memory=3GiB", "server.contact=a: #b", "server.poll={idle: 2 ms}"});
  CHECK(settings.server.memory_bytes == 3 * gib);
  CHECK(settings.client.timeout == 1s);
  CHECK(settings.server.contact == "a: #b");
  CHECK(settings.server.poll_idle == 2ms);
  CHECK_THROWS_WITH(from("", {"client.bufer=1"}),
                    ContainsSubstring("--set 'client.bufer=1'") && ContainsSubstring("'buffer'"));
  CHECK_THROWS_WITH(from("", {"client.buffer"}), ContainsSubstring("KEY=VALUE"));
}

TEST_CASE("anchors and merges work") {
  const auto rules =
      from("collections:\n  a: &safe {sync: true, existing: append}\n  b: {existing: overwrite, <<: *safe}")
          .rules;
  CHECK(rules.resolve("b", {}) == FileOptions{Format::cdf5, Existing::overwrite, true, {}});
}

TEST_CASE("an endless file is refused") {
  CHECK_THROWS_WITH(sluice::internal::config::Sources::read("/dev/zero", {}),
                    ContainsSubstring("limit of 1 MiB"));
}
