#include "daemon/runtime/attached/local_engine.hpp"

#include <iostream>

#include "protocol/platform/os/identity.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {
namespace {

using namespace std::chrono_literals;

Policy attached_policy(const config::Settings& settings) {
  Policy policy = policy_of(settings);
  policy.groups.clear();
  policy.is_attached = true;
  return policy;
}

}  // namespace

std::optional<Bytes> LocalEngine::FrontEnd::receive() {
  if (requests.empty()) return std::nullopt;
  std::optional<Bytes> message = std::move(requests.front());
  requests.pop_front();
  return message;
}

LocalEngine::LocalEngine(const mpi::Communicator& ranks, const std::string& name, Parts parts, bool is_quiet)
    : parts_(parts),
      is_quiet_(is_quiet),
      peers_(ranks.split(0)),
      crew_(ranks.split(0)),
      messenger_(peers_),
      topology_(Topology::attached(messenger_.nodes())),
      daemon_status_{topology_, attached_policy(parts.settings), now()},
      storage_(crew_, parts.watchdog, file_time_limit(parts.settings)),
      mappings_(mapped_bytes(parts.settings.server)),
      engine_(topology_, peers_.rank(), daemon_status_.policy, {*this, storage_, mappings_, now}) {
  crew_.set_time_limit(crew_time_limit);
  const std::int64_t buffer_bytes = peers_.minimum({parts.attach.buffer_bytes}).front();
  peers_.together([&] {
    if (peers_.rank() != 0) return;
    engine_.lead().admit({parts.attach.context,
                          name,
                          std::vector<std::int32_t>(peers_.size(), 1),
                          {Transport::shm},
                          buffer_bytes});
  });
  for (const Time start = now(); !flow_limits_;) {
    if (now() - start > parts.attach.timeout)
      throw Error(Code::timeout, "timed out waiting for rank 0 to connect");
    if (!work()) sleep(now() - start);
  }
  run_until_idle();
  engine_.attach(parts.attach, channel_, Memory{parts.staging.bytes(), {parts.staging.handle(), 0}});
  for (const Bytes& bytes : peers_.gather_all(encode(engine_.status()))) {
    const auto status = decode<RankStatus>(bytes);
    daemon_status_.ranks[status.rank] = {status, now()};
  }
  if (peers_.size() == 1) begin_disconnect();  // A single rank can close its files at any time.
}

LocalEngine::~LocalEngine() {
  // The communicator is not freed, because messages that are still on their way would reach the next one that
  // reuses its id.
  if (!has_ended_in_order_) peers_.release();
}

Memory LocalEngine::accept(const AcceptContext& setup) {
  flow_limits_ = setup.flow_limits;
  return {};
}

bool LocalEngine::work() {
  const bool all_are_leaving = all_leaving_ && all_leaving_->test();
  if (all_are_leaving && peers_.rank() == 0) engine_.lead().end_failed_contexts();
  const bool has_worked = engine_.step();
  if (!engine_.has_job()) return has_worked;
  engine_.do_job();
  engine_.step();
  return true;
}

void LocalEngine::sleep(Duration idle) {
  const bool may_come_without_doorbell = messenger_.is_busy() || messenger_.has_far_ranks() || all_leaving_;
  messenger_.doorbell().sleep(may_come_without_doorbell ? os::backoff(idle, 2ms) : Duration(20ms));
}

void LocalEngine::run_until_idle() {
  for (Time since = now(); now() - since < 5s;) {
    if (work()) {
      since = now();
    } else if (messenger_.is_busy() || engine_.awaits_job()) {
      sleep(now() - since);
    } else {
      return;
    }
  }
}

void LocalEngine::begin_disconnect() {
  if (!all_leaving_) all_leaving_ = peers_.start_barrier();
}

std::string LocalEngine::status() {
  daemon_status_.ranks[peers_.rank()] = {engine_.status(), now()};
  return status_json(daemon_status_, {}, now());
}

ProcessStatus LocalEngine::process_status() { return {os::own_process_location(), os::resident_bytes()}; }

void LocalEngine::log(const Log& log) {
  if (!is_quiet_ || log.severity >= Severity::warning) parts_.logger.write(log);
}

/// The report goes to standard error, because standard output belongs to the model.
void LocalEngine::report(const Report& report) {
  if (!is_quiet_ && parts_.logger.shows(Severity::info)) std::cerr << report.text << std::flush;
}

}  // namespace sluice::internal::daemon
