// A client's flow control in one process: a real Context, whose front is a script.
#include <deque>

#include "client/context/context.hpp"
#include "client/context/stall_timer.hpp"
#include "tests/unit/checks.hpp"

namespace sluice::internal::client {
namespace {

using namespace std::chrono_literals;

/// Records what a client sends. It answers one request each time the client sleeps, and at no other time.
// NOLINTNEXTLINE(misc-multiple-inheritance): both are interfaces.
class RecordingFront final : public Link, private Channel {
 public:
  explicit RecordingFront(std::int64_t buffer_bytes) : buffer_(buffer_bytes) {}

  Channel& channel() override { return *this; }
  std::span<std::byte> staging_buffer() override { return buffer_; }
  void populate(Extent /*extent*/) override {}
  bool daemon_has_gone() override { return is_dead; }
  Time time() override { return time_; }

  bool answers = true;
  bool is_dead = false;
  std::optional<Failure> commit_failure;

  std::vector<float> values;  ///< Read from the staging buffer as each round is answered.
  std::vector<Stalled> stalls;
  std::size_t most_unanswered = 0;
  int sleeps = 0;

 private:
  void send(Bytes bytes) override {
    ClientMessage message = decode_client_message(bytes);
    if (auto* stall = std::get_if<Stalled>(&message)) stalls.push_back(*stall);
    if (auto* request = std::get_if<Request>(&message)) unanswered_.push_back(std::move(request->call));
    most_unanswered = std::max(most_unanswered, unanswered_.size());
  }

  void sleep(Duration /*idle*/) override {
    ++sleeps;
    time_ += 100ms;
    if (!answers || unanswered_.empty()) return;
    for (const Extent& piece : staged_pieces(unanswered_.front())) {
      const auto* first = reinterpret_cast<const float*>(buffer_.data() + piece.offset);
      std::copy_n(first, piece.size / sizeof(float), std::back_inserter(values));
    }
    reply_ = encode_reply(
        RequestDone{std::holds_alternative<Commit>(unanswered_.front()) ? commit_failure : std::nullopt});
    unanswered_.pop_front();
  }

  std::optional<Bytes> receive() override { return std::exchange(reply_, std::nullopt); }
  void offer(std::span<const std::byte> /*payload*/) override {}
  void fetch(std::span<std::byte> /*destination*/) override {}
  void discard_offers() override {}
  Backlog progress() override { return {}; }

  Bytes buffer_;
  Time time_{1h};
  std::deque<Call> unanswered_;
  std::optional<Bytes> reply_;
};

/// One rank that writes records of 1,000 floats, which count up from 0.
struct Writer {
  static constexpr std::int64_t length = 1000;

  Writer(std::int64_t buffer_bytes, std::int64_t window_bytes)
      : front(buffer_bytes),
        context(front,
                {.name = "model", .flow_limits = {buffer_bytes / 4, 16, window_bytes}, .timeout = 8s}) {
    context.open_context();
    collection = context.define_collection("history", FileOverrides{});
    context.define_dimension(collection, {"time", unlimited});
    context.define_dimension(collection, {"x", length});
    variable = context.define_variable(collection, "T", Type::f32, "time x", no_layout);
    front.sleeps = 0;
  }

  Ticket write() {
    for (std::int64_t i = 0; i < length; ++i) written.push_back(static_cast<float>(written.size()));
    context.begin(collection, "/out.nc", next_record);
    context.put(variable, static_cast<int>(Type::f32), &*(written.end() - length), length);
    return context.commit(collection);
  }

  RecordingFront front;
  Context context;
  Id collection = 0;
  Id variable = 0;
  std::vector<float> written;
};

}  // namespace

TEST_CASE("a model does not wait while the buffer and the window have room") {
  Writer writer(mib, mib);
  for (int i = 0; i < 20; ++i) writer.write();
  CHECK(writer.front.sleeps == 0);
}

TEST_CASE("staging space is not reused until its round has been answered") {
  Writer writer(GENERATE(4 * kib, 10 * kib), mib);
  Ticket last = 0;
  for (int i = 0; i < 20; ++i) last = writer.write();
  CHECK(writer.front.sleeps > 0);
  writer.context.wait(last);
  CHECK(writer.front.values == writer.written);
}

TEST_CASE("the window bounds the unanswered requests, and one request always fits it") {
  const auto [window_bytes, most] = GENERATE(table<std::int64_t, std::size_t>({{1, 1}, {4 * kib, 7}}));
  Writer writer(mib, window_bytes);
  for (int i = 0; i < 20; ++i) writer.write();
  CHECK(writer.front.most_unanswered <= most);
  CHECK(writer.front.most_unanswered + 1 >= most);
}

TEST_CASE("a ticket gives the outcome of its own frame") {
  Writer writer(mib, mib);
  const Ticket first = writer.write();
  const Ticket second = writer.write();
  writer.context.wait(first);
  CHECK_FALSE(writer.context.test(second));
  writer.front.commit_failure = {Code::io, "the disk is full"};
  CHECK_THROWS_WITH(writer.context.wait(second), "the disk is full");
  CHECK_NOTHROW(writer.context.wait(first));
}

TEST_CASE("a blocked rank reports three times, and then gives up") {
  Writer writer(mib, mib);
  writer.front.answers = false;
  CHECK_THROWS_WITH(writer.context.wait(writer.write()),
                    "context 'model': rank 0 waited 8 s for a ticket, and the daemon does not answer");
  std::vector<std::pair<Duration, bool>> reports;
  for (const Stalled& stall : writer.front.stalls) reports.emplace_back(stall.waited, stall.expired);
  CHECK(reports == std::vector<std::pair<Duration, bool>>{{4s, false}, {6s, false}, {8s, true}});
}

TEST_CASE("a process that was suspended makes all its reports, and then gets its whole grace period") {
  StallTimer timer(8s, 3, Time{});
  const Time resumed = Time{} + 1h;
  for (const Duration waited : {6s, 8s}) {
    CHECK_FALSE(timer.has_run_out(2s, resumed));
    CHECK(timer.take_report("a ticket", resumed).value().waited == waited);
  }
  CHECK_FALSE(timer.take_report("a ticket", resumed + 2s).has_value());
  CHECK_FALSE(timer.has_run_out(2s, resumed + 2s));
  CHECK(timer.has_run_out(2s, resumed + 3s));
}

TEST_CASE("the daemon's death ends a wait long before the timeout") {
  Writer writer(mib, mib);
  const Ticket ticket = writer.write();
  writer.front.answers = false;
  writer.front.is_dead = true;
  CHECK_THROWS_WITH(writer.context.wait(ticket), ContainsSubstring("the daemon has died"));
  CHECK(writer.front.sleeps < 10);
  CHECK_THROWS_WITH(writer.write(), ContainsSubstring("the daemon has died"));
}

}  // namespace sluice::internal::client
