// The entry of libsluice-engine, and a client's channel to the engines in its own process.
#include "protocol/embedding.hpp"

#include "daemon/attached/local_engine.hpp"
#include "daemon/loop/serving.hpp"
#include "protocol/mpi/ucx_leaks.hpp"
#include "protocol/os/identity.hpp"

namespace sluice::daemon {
namespace {

/// The context's work goes to an engine that all its ranks share. That of this rank alone goes to another, in
/// which the others have no part.
class AttachedChannel final : public Attachment {
 public:
  AttachedChannel(const mpi::Communicator& ranks, const Embedding::Wish& wish)
      : name_(wish.name),
        settings_(load_settings(ranks, {wish.configuration_path})),
        welcome_{.context = 1,
                 .defaults = settings_.client,
                 .rules = settings_.rules,
                 .streams = settings_.streams},
        attach_{.context = welcome_.context,
                .rank = ranks.rank(),
                .origin = os::own_origin(),
                .buffer_bytes = wish.buffer_bytes.value_or(settings_.client.buffer_bytes),
                .timeout = settings_.client.timeout},
        logbook_(cat("rank ", ranks.rank(), " attached"), settings_.log_level) {
    if (!settings_.server.services.empty())
      throw Error(Code::invalid, "server.services needs a daemon, and this context is attached");
    ranks.together([&] { staging_.emplace(os::SharedMemory::create(attach_.buffer_bytes)); });
    shared_.emplace(ranks, name_, parts(), false);
  }
  AttachedChannel(const AttachedChannel&) = delete;
  AttachedChannel& operator=(const AttachedChannel&) = delete;

  ~AttachedChannel() override {  // NOLINT(bugprone-exception-escape): only running out of memory throws.
    if (own_) attempt([this] { tell_own_and_settle(Goodbye{}); });
  }

  [[nodiscard]] const Welcome& welcome() const override { return welcome_; }
  [[nodiscard]] Terms terms() const override {
    // A round must suit both engines, and the smaller crew's are no larger than that of one back.
    Terms terms = shared_.value().terms();
    terms.round_bytes = std::min(terms.round_bytes, Budget::stripe_bytes);
    return terms;
  }
  std::span<std::byte> staging_buffer() override { return staging_.value().bytes(); }
  void populate(Extent extent) override { staging_.value().populate(extent); }
  void finish_call() override {
    shared_.value().settle();
    mpi::empty_unmap_queue();
  }
  void start_leaving() override { shared_.value().start_leaving(); }

  void send(Bytes message) override {
    LocalEngine& shared = shared_.value();
    const Note note = decode_note(message);
    if (const auto* ask = std::get_if<Ask>(&note))
      return shared.replies().push_back(encode_reply(Told{ask->is_for_status ? shared.status() : ""}));
    const auto* request = std::get_if<Request>(&note);
    const auto* room = std::get_if<Room>(&note);
    const bool is_own =
        (request != nullptr && request->scope == Scope::rank) || (room != nullptr && room->read < 0);
    LocalEngine& engine = is_own ? own() : shared;
    if (request != nullptr) answerers_.push_back(&engine);
    engine.hear(std::move(message));
  }

  /// Requests are answered in order, whichever engine is quicker.
  std::optional<Bytes> receive() override {
    for (LocalEngine* engine : {&shared_.value(), own_ ? &*own_ : nullptr}) {
      if (engine == nullptr || engine->replies().empty()) continue;
      const bool is_answer = std::holds_alternative<Answered>(decode_reply(engine->replies().front()));
      if (is_answer && answerers_.front() != engine) continue;
      if (is_answer) answerers_.pop_front();
      std::optional<Bytes> reply = std::move(engine->replies().front());
      engine->replies().pop_front();
      return reply;
    }
    return std::nullopt;
  }

  void offer(std::span<const std::byte> /*payload*/) override {}
  void fetch(std::span<std::byte> /*room*/) override {}
  void discard_offers() override {}
  Backlog progress() override { return {}; }
  void sleep(Duration idle) override {
    const bool has_worked = own_ && own_->work();
    if (!shared_.value().work() && !has_worked) shared_.value().sleep(idle);
  }

 private:
  LocalEngine::Parts parts() { return {settings_, attach_, staging_.value(), logbook_, watchdog_}; }

  LocalEngine& own() {
    if (own_) return *own_;
    own_.emplace(mpi::Communicator::duplicate(MPI_COMM_SELF, attach_.timeout, "MPI"), name_, parts(), true);
    tell_own_and_settle(Hello{});
    return *own_;
  }

  /// For the calls that only this engine needs, whose answers are not the client's.
  void tell_own_and_settle(const Call& call) {
    LocalEngine& engine = own_.value();
    engine.hear(encode_note(Request{call}));
    engine.settle();
    engine.replies().clear();
    if (!std::holds_alternative<Goodbye>(call)) return;
    engine.hear(encode_note(Farewell{}));
    engine.settle();
  }

  std::string name_;
  config::Settings settings_;
  Welcome welcome_;
  Attach attach_;
  Logbook logbook_;
  os::Watchdog watchdog_;
  std::optional<os::SharedMemory> staging_;
  std::optional<LocalEngine> shared_;
  std::optional<LocalEngine> own_;
  std::deque<const LocalEngine*> answerers_;
};

}  // namespace
}  // namespace sluice::daemon

extern "C" const sluice::protocol::Embedding* sluice_embedding() {
  using namespace sluice::daemon;
  static const Embedding embedding{
      SLUICE_VERSION,
      [](const mpi::Communicator& ranks, const Embedding::Wish& wish) -> std::unique_ptr<Attachment> {
        return std::make_unique<AttachedChannel>(ranks, wish);
      },
      [](const std::string& configuration_path) { run_daemon({configuration_path}, "", true); }};
  return &embedding;
}
