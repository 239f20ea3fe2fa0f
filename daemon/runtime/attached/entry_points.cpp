// The entry points of libsluice-engine, and a client's channel to the engines in its own process.
#include "daemon/runtime/attached/local_engine.hpp"
#include "daemon/runtime/loop/serving.hpp"
#include "protocol/mpi_channel/attached_engine.hpp"
#include "protocol/platform/mpi/ucx_leaks.hpp"
#include "protocol/platform/os/identity.hpp"
#include "protocol/streams/description.hpp"

namespace sluice::internal::daemon {
namespace {

/// A client's channel in attached mode. The context's work goes to an engine that runs on all its ranks. The
/// work of this rank alone goes to a second engine, in which the other ranks have no part.
class AttachedChannel final : public AttachedEngine {
 public:
  AttachedChannel(const mpi::Communicator& ranks, const EngineEntryPoints::Spec& spec)
      : name_(spec.name),
        settings_(load_settings(ranks, {spec.configuration_path})),
        connect_reply_{.context = 1,
                       .defaults = settings_.client,
                       .rules = settings_.rules,
                       .streams = encode_streams({settings_.streams, settings_.fields})},
        attach_{.context = connect_reply_.context,
                .rank = ranks.rank(),
                .location = os::own_process_location(),
                .buffer_bytes = spec.buffer_bytes.value_or(settings_.client.buffer_bytes),
                .timeout = settings_.client.timeout},
        logger_(cat("rank ", ranks.rank(), " attached"), settings_.log_level) {
    if (!settings_.server.services.empty())
      throw Error(Code::invalid, "server.services needs a daemon, and this context is attached");
    ranks.together([&] { staging_.emplace(os::SharedMemory::create(attach_.buffer_bytes)); });
    shared_.emplace(ranks, name_, parts(), false);
  }
  AttachedChannel(const AttachedChannel&) = delete;
  AttachedChannel& operator=(const AttachedChannel&) = delete;

  ~AttachedChannel() override {  // NOLINT(bugprone-exception-escape): only running out of memory throws.
    if (own_) attempt([this] { call_own_engine(CloseContext{}); });
  }

  [[nodiscard]] const ConnectReply& connect_reply() const override { return connect_reply_; }
  [[nodiscard]] FlowLimits flow_limits() const override {
    // A round must suit both engines, and the engine of this rank alone has only one back.
    FlowLimits flow_limits = shared_.value().flow_limits();
    flow_limits.round_bytes = std::min(flow_limits.round_bytes, Budget::stripe_bytes);
    return flow_limits;
  }
  std::span<std::byte> staging_buffer() override { return staging_.value().bytes(); }
  void populate(Extent extent) override { staging_.value().populate(extent); }
  void finish_call() override {
    shared_.value().run_until_idle();
    mpi::empty_unmap_queue();
  }
  void begin_disconnect() override { shared_.value().begin_disconnect(); }

  void send(Bytes message) override {
    LocalEngine& shared = shared_.value();
    const ClientMessage decoded = decode_client_message(message);
    if (const auto* query = std::get_if<StatusRequest>(&decoded))
      return shared.replies().push_back(
          encode_reply(StatusText{query->is_for_status ? shared.status() : ""}));
    const auto* request = std::get_if<Request>(&decoded);
    const auto* buffer = std::get_if<ReadBuffer>(&decoded);
    const bool is_own =
        (request != nullptr && request->scope == Scope::rank) || (buffer != nullptr && buffer->read < 0);
    LocalEngine& engine = is_own ? own() : shared;
    if (request != nullptr) responders_.push_back(&engine);
    engine.add(std::move(message));
  }

  /// Returns the answers in the order of the requests, whichever engine is quicker.
  std::optional<Bytes> receive() override {
    for (LocalEngine* engine : {&shared_.value(), own_ ? &*own_ : nullptr}) {
      if (engine == nullptr || engine->replies().empty()) continue;
      const bool is_answer = std::holds_alternative<RequestDone>(decode_reply(engine->replies().front()));
      if (is_answer && responders_.front() != engine) continue;
      if (is_answer) responders_.pop_front();
      std::optional<Bytes> reply = std::move(engine->replies().front());
      engine->replies().pop_front();
      return reply;
    }
    return std::nullopt;
  }

  void offer(std::span<const std::byte> /*payload*/) override {}
  void fetch(std::span<std::byte> /*destination*/) override {}
  void discard_offers() override {}
  Backlog progress() override { return {}; }
  void sleep(Duration idle) override {
    const bool has_worked = own_ && own_->work();
    if (!shared_.value().work() && !has_worked) shared_.value().sleep(idle);
  }

 private:
  LocalEngine::Parts parts() { return {settings_, attach_, staging_.value(), logger_, watchdog_}; }

  /// Returns the engine for the work of this rank alone, and starts it at the first use.
  LocalEngine& own() {
    if (own_) return *own_;
    own_.emplace(mpi::Communicator::duplicate(MPI_COMM_SELF, attach_.timeout, "MPI"), name_, parts(), true);
    call_own_engine(OpenContext{});
    return *own_;
  }

  /// Makes a call that only the engine of this rank needs. The client does not get the answer.
  void call_own_engine(const Call& call) {
    LocalEngine& engine = own_.value();
    engine.add(encode_client_message(Request{call}));
    engine.run_until_idle();
    engine.replies().clear();
    if (!std::holds_alternative<CloseContext>(call)) return;
    engine.add(encode_client_message(CloseChannel{}));
    engine.run_until_idle();
  }

  std::string name_;
  config::Settings settings_;
  ConnectReply connect_reply_;
  Attach attach_;
  Logger logger_;
  os::Watchdog watchdog_;
  std::optional<os::SharedMemory> staging_;
  std::optional<LocalEngine> shared_;
  std::optional<LocalEngine> own_;
  /// The engine of each unanswered request, oldest first.
  std::deque<const LocalEngine*> responders_;
};

}  // namespace
}  // namespace sluice::internal::daemon

extern "C" const sluice::internal::EngineEntryPoints* sluice_embedding() {
  using namespace sluice::internal;
  using namespace sluice::internal::daemon;
  static const EngineEntryPoints entry_points{
      SLUICE_VERSION,
      [](const mpi::Communicator& ranks, const EngineEntryPoints::Spec& spec)
          -> std::unique_ptr<AttachedEngine> { return std::make_unique<AttachedChannel>(ranks, spec); },
      [](const std::string& configuration_path) { run_daemon({configuration_path}, "", true); }};
  return &entry_points;
}
