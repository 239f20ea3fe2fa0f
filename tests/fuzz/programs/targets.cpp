#include "tests/fuzz/programs/targets.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "config/parser/load.hpp"
#include "daemon/core/messages/messages.hpp"
#include "daemon/runtime/control/endpoint.hpp"
#include "daemon/storage/disk/recovery.hpp"
#include "daemon/storage/durability/journal.hpp"
#include "daemon/storage/format/format.hpp"
#include "protocol/base/units.hpp"
#include "protocol/expression/evaluator.hpp"
#include "protocol/model/schema_rules.hpp"
#include "protocol/platform/mpi/launch.hpp"

namespace sluice::internal::fuzz {
namespace {
using Input = std::span<const std::byte>;

void expect_that(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

std::string_view as_text(Input input) { return {reinterpret_cast<const char*>(input.data()), input.size()}; }

template <class Action>
bool accepts(const Action& action) {
  return !attempt(action);
}

bool wire(Input input) {
  const auto round_trips = [&](auto decoder, auto encoder) {
    return accepts([&] {
      expect_that(std::ranges::equal(encoder(decoder(input)), input), "one message has two encodings");
    });
  };
  attempt([&] {  // The checks that stand between a decoded request and the daemon's memory.
    const ClientMessage note = decode_client_message(input);
    const auto* request = std::get_if<Request>(&note);
    if (request == nullptr) return;
    if (const auto* begin = std::get_if<Begin>(&request->call); begin != nullptr && begin->schema) {
      check_schema(*begin->schema);
      for (const Variable& variable : begin->schema->variables)
        expect_that(variable.geometry().size_bytes() > 0, "a size overflows");
    }
    if (const auto* layout = std::get_if<DefineLayout>(&request->call)) {
      const CellMap map(layout->cells.value, count_cells(layout->dimensions));
      expect_that(map.overlaps() || map.held() <= map.cells(), "a map holds more than there is");
    }
  });
  const int readings = int{round_trips(decode_client_message, encode_client_message)} +
                       int{round_trips(decode_reply, encode_reply)} +
                       int{round_trips(decode_endpoint_reply, encode_endpoint_reply)} +
                       int{round_trips(daemon::decode_message, daemon::encode_message)};
  return readings > 0;
}

/// Sends the input to an endpoint of its own, on loopback.
bool control(Input input) {
  const std::string token = "secret";
  daemon::Endpoint endpoint("local", token);
  bool was_heard = false;
  {
    const os::Socket line = os::Socket::connect(endpoint.address(), now() + std::chrono::seconds(10));
    const linger reset{1, 0};  // So that millions of connections do not use up the ports.
    setsockopt(line.number(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    send(line.number(), input.data(), input.size(), MSG_NOSIGNAL);
    for (int poll = 0; poll < 4; ++poll) {
      for (const auto& event : endpoint.poll()) {
        was_heard = was_heard || event.request;
        if (event.request) endpoint.answer(event.caller, CommandDone{});
      }
    }
  }
  endpoint.poll();
  expect_that(!was_heard || as_text(input).find(token) != std::string::npos,
              "a question was heard without the token");
  return was_heard;
}

bool contact(Input input) {
  return accepts([&] {
    const std::string text = format_contact(parse_contact(as_text(input)));
    expect_that(format_contact(parse_contact(text)) == text, "a contact changes when it is written again");
  });
}

bool units(Input input) {
  const std::string text(as_text(input));
  const int readings =
      int{accepts(
          [&] { expect_that(parse_size(format_size(parse_size(text) / 2)) >= 0, "a size is negative"); })} +
      int{accepts([&] { expect_that(parse_duration(text).count() >= 0, "a duration is negative"); })} +
      int{accepts([&] { parse_flag(text); })} +
      int{accepts([&] { config::explain(config::load({"fuzz.yaml", text, {}})); })} +
      int{accepts([&] { config::load({"", "", {text}}); })};
  return readings > 0;
}

bool expression(Input input) {
  try {
    const Expression parsed = parse_expression(as_text(input));
    int depth = 0;
    for (const Expression::Instruction& instruction : parsed.program) {
      expect_that(depth >= arguments_of(instruction.what), "an instruction lacks an argument");
      depth += 1 - arguments_of(instruction.what);
    }
    expect_that(depth == 1, "the program does not leave one result");
    Evaluator(parsed).evaluate();
    return true;
  } catch (const ExpressionError& error) {
    expect_that(error.offset() <= input.size(), "an error lies beyond the text");
    return false;
  }
}

/// The input is a journal's entry, followed by the .partial file.
bool recover(Input input) {
  namespace fs = std::filesystem;
  static const auto* const self = [] {
    // A mutated header can ask for terabytes of fill.
    mpi::start(MPI_THREAD_SINGLE);
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit size{8 * mib, 8 * mib};
    setrlimit(RLIMIT_FSIZE, &size);
    return new mpi::Communicator(mpi::Communicator::duplicate(MPI_COMM_SELF, std::chrono::minutes(1), "MPI"));
  }();
  const fs::path folder = fs::temp_directory_path() / cat("sluice-fuzz-", getpid());
  fs::create_directory(folder);
  const daemon::OutputNames names{folder / "out.nc"};
  const std::size_t split = std::min(input.size(), daemon::format_journal({}).size());
  os::Descriptor::open(names.journal(), O_WRONLY | O_CREAT).write_at(0, as_text(input.first(split)));
  os::Descriptor::open(names.partial(), O_WRONLY | O_CREAT).write_at(0, as_text(input.subspan(split)));
  const bool is_recovered = accepts([&] { daemon::recover(*self, names.partial()); });
  expect_that(fs::exists(names.final) == is_recovered && fs::exists(names.partial()) != is_recovered,
              "a file went missing");
  expect_that(
      !is_recovered || accepts([&] { daemon::open_file(*self, names.final, daemon::Access::read, {}); }),
      "the recovered file does not open");
  fs::remove_all(folder);
  return is_recovered;
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{
      {"wire", wire},   {"control", control},       {"contact", contact},
      {"units", units}, {"expression", expression}, {"recover", recover}};
  return all;
}

}  // namespace sluice::internal::fuzz
