#include "daemon/runtime/loop/server.hpp"

#include <algorithm>
#include <csignal>
#include <iostream>
#include <utility>

#include "config/parser/load.hpp"
#include "config/parser/reloading.hpp"
#include "daemon/runtime/loop/salvage.hpp"
#include "protocol/platform/mpi/ucx_leaks.hpp"
#include "protocol/platform/os/identity.hpp"
#include "protocol/streams/description.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::daemon {
namespace {

using namespace std::chrono_literals;

/// Returns the service's fronts for a front, the crew for a back, and the rank alone if it is spare.
std::vector<int> partners_of(const Topology& topology, int self) {
  if (topology.is_spare(self)) return {self};
  return topology.is_front(self) ? topology.service_of(self).fronts
                                 : topology.crews[topology.crew_of(self).value()].backs;
}

RankSettings rank_settings_of(const config::Settings& settings) {
  return {settings.log_level, file_time_limit(settings), settings.server.poll_control,
          settings.server.poll_idle};
}

Policy with_tracing(Policy policy, bool tracing) {
  policy.tracing = tracing;
  return policy;
}

}  // namespace

Server::Server(const mpi::Launch& launch, ConfigSource source, const std::string& trace_path,
               os::Watchdog& watchdog)
    : launch_(launch),
      source_(std::move(source)),
      settings_(load_settings(launch.program, source_)),
      rank_settings_(rank_settings_of(settings_)),
      watchdog_(watchdog),
      self_(launch.program.rank()),
      messenger_(launch.program),
      logger_(cat("rank ", self_), settings_.log_level),
      monitor_(launch.neighbours),
      storage_(std::make_unique<DiskStorage>(crew_comm_, watchdog, rank_settings_.file_time_limit)),
      mappings_(mapped_bytes(settings_.server)),
      engine_(topology_of(settings_.server, messenger_.nodes()), self_,
              with_tracing(policy_of(settings_), !trace_path.empty()),
              {*this, *storage_, mappings_, now, create_assembly_buffer()}) {
  join_partners(engine_.topology());
  const mpi::Communicator& ranks = launch.program;
  const bool is_coordinator = self_ == Topology::coordinator;
  token_ =
      decode<std::string>(ranks.broadcast(encode(is_coordinator ? new_token() : ""), Topology::coordinator));
  ranks.together([&] {
    if (is_coordinator && !trace_path.empty()) trace_.emplace(trace_path);
    open_control_server();
  });
  gather_endpoints();
  ranks.together([&] {
    if (is_coordinator) publish_contact();
  });
  engine_.send_to_coordinator(engine_.status());
  if (is_coordinator) status_thread_.emplace([this] { control_server_.value().answer_queries(); });
  log({Severity::debug, "started"});
}

Server::~Server() {  // NOLINT(bugprone-exception-escape): only running out of memory throws.
  contact_file_.reset();
  if (control_server_) control_server_->confirm_stop();
}

Memory Server::create_assembly_buffer() {
  if (attempt([&] { assembly_buffer_.emplace(os::SharedMemory::create(assembly_bytes(settings_.server))); }))
    return {};
  return {assembly_buffer_.value().bytes(), {assembly_buffer_.value().handle()}};
}

void Server::join_partners(const Topology& topology) {
  const std::vector<int> partners = partners_of(topology, self_);
  crew_comm_ = launch_.program.subset(partners);
  crew_comm_.set_time_limit(crew_time_limit);
  salvage_comm_ = launch_.program.subset(partners);
  salvage_comm_.set_time_limit(5s);
  // A front's memory is mostly for inboxes.
  mappings_.limit(mapped_bytes(settings_.server) / (topology.crew_of(self_) ? 1 : 4));
  monitor_.depend_on(topology.is_front(self_) ? std::vector<int>{} : partners);
  logger_ = Logger(cat("rank ", self_, ' ', topology.role_of(self_)), rank_settings_.log_level);
}

Storage& Server::change_role(const Topology& topology) {
  join_partners(topology);
  // A storage remembers what its crew has agreed on, so a new crew needs a new one.
  storage_ = std::make_unique<DiskStorage>(crew_comm_, watchdog_, rank_settings_.file_time_limit);
  return *storage_;
}

void Server::apply(const RankSettings& settings) {
  // The contexts that are running may have a longer timeout than new ones get.
  const Duration file_time_limit = std::max(settings.file_time_limit, rank_settings_.file_time_limit);
  rank_settings_ = settings;
  storage_->set_time_limit(rank_settings_.file_time_limit = file_time_limit);
  logger_.set_level(settings.log_level);
}

void Server::reload() {
  const auto failure = attempt([&] {
    if (source_.file.empty()) throw Error(Code::invalid, "the daemon was started without a YAML file");
    config::Settings settings = config::load(config::Sources::read(source_.file, source_.assignments));
    config::require_reloadable(settings_.server, settings.server);
    engine_.coordinator().reload(policy_of(settings), rank_settings_of(settings));
    settings_ = std::move(settings);
  });
  if (failure) throw Error(failure->code, "it keeps its old settings: ", failure->message);
  set_connect_reply();
  log({Severity::info, "reloaded " + quote(source_.file)});
}

/// Any rank may later become a front or a lead, so all prepare for that.
void Server::open_control_server() {
  const bool has_ports = settings_.server.connect == config::Connect::port;
  if (const auto failure = attempt([&] {
        if (has_ports) port_.emplace();
      })) {
    throw Error(failure->code, failure->message,
                ". With an MPI that has no ports, set server.connect to world");
  }
  connections_.emplace(Connections::Parts{crew_comm_, launch_.launch_comm, messenger_.doorbell(), watchdog_},
                       port_ ? std::optional(port_->name()) : std::nullopt);
  ControlServer& control_server = control_server_.emplace(
      engine_, launch_.has_clients ? &launch_.launch_comm : nullptr, [this] { reload(); });
  const auto failure = attempt([&] { control_server.listen(settings_.server.listen, token_); });
  // The programs of this launch need no listener.
  if (!launch_.has_clients || settings_.server.listen != config::ServerSettings{}.listen) raise_if(failure);
}

void Server::gather_endpoints() {
  const FrontAddress own{os::host_identity(), messenger_.doorbell_handle(), control_server_.value().address(),
                         launch_.launch_comm.rank(), launch_.node};
  const std::vector<Bytes> all = launch_.program.gather_all(encode(
      ServiceEndpoints{{own}, port_ ? std::optional(port_->name()) : std::nullopt, mpi::library_name()}));
  if (self_ != Topology::coordinator) return;
  std::vector<ServiceEndpoints> by_rank;
  for (const Bytes& each : all) by_rank.push_back(decode<ServiceEndpoints>(each));
  control_server_.value().set_endpoints(std::move(by_rank));
  set_connect_reply();
}

void Server::set_connect_reply() {
  control_server_.value().set_connect_reply({.defaults = settings_.client,
                                             .rules = settings_.rules,
                                             .streams = encode_streams({settings_.streams, settings_.fields}),
                                             .token = token_});
}

void Server::publish_contact() {
  const Topology& topology = engine_.topology();
  const std::string& path = settings_.server.contact;
  const auto failure = attempt([&] {
    const Address address = control_server_.value().address();
    if (address.port == 0) throw Error(Code::connect, "it cannot listen on the loopback interface");
    contact_file_.emplace(path, Contact{address, token_}, !launch_.has_clients);
  });
  if (!launch_.has_clients) raise_if(failure);
  if (failure) log({Severity::warning, "'sluice status' cannot reach this daemon: " + failure->message});
  if (settings_.server.sharing == config::Sharing::node &&
      !std::ranges::all_of(topology.crews, &Crew::reads_by_node)) {
    log({Severity::warning,
         "server.input.sharing is 'node', but some front has no back of some crew on its node; that crew "
         "uses 'exchange'"});
  }
  std::vector<std::string> descriptions;
  for (const auto& [name, fronts, backs, crews, spec] : topology.services) {
    descriptions.push_back(cat(fronts.size(), " front(s) and ", backs.size(), " back(s)",
                               crews.size() > 1 ? cat(" in ", crews.size(), " crews") : "",
                               settings_.server.services.empty() ? "" : " as " + quote(name)));
  }
  if (settings_.server.spare_ranks > 0)
    descriptions.push_back(cat(settings_.server.spare_ranks, " spare rank(s)"));
  log({Severity::info, cat("serving with ", join(descriptions, ", "),
                           launch_.has_clients ? "; clients are in this launch" : "",
                           failure ? "" : "; the contact file is " + quote(path))});
}

template <class Call>
auto Server::run_blocking(const Call& call) {
  return status_thread_ ? status_thread_->run_blocking(call) : call();
}

Memory Server::accept(const AcceptContext& setup) {
  return run_blocking([&] { return connections_.value().accept(setup); });
}

void Server::close_channels(const CloseChannels& action) {
  if (const auto failure = connections_.value().close_channels(action))
    log({Severity::warning, cat("context ", action.context, ": disconnecting: ", failure->message)});
}

ProcessStatus Server::process_status() { return {os::own_process_location(), os::resident_bytes()}; }

void Server::report(const Report& report) { std::cout << report.text << std::flush; }

void Server::write_trace(const TraceTrack& track) {
  if (trace_) trace_->write_trace(track);
}

void Server::check_for_deaths() {
  const auto ended = monitor_.ended();
  std::optional<int> dead = engine_.lost_rank();
  if (ended && ended->daemon_rank && (programs_ending_ || !engine_.has_ended())) dead = ended->daemon_rank;
  if (dead) {
    const std::string death = cat("daemon rank ", *dead, " has died");
    log({Severity::error, death});
    salvage_files(engine_, *this, self_, *dead, salvage_comm_, launch_.neighbours);
    throw Error(Code::lost, death, ". If a .partial file is left, 'sluice recover' restores its records");
  }
  if (ended && programs_ending_ && !model_death_) {
    model_death_ = cat("rank ", ended->launch_rank, " of this launch has died");
    engine_.send_to_coordinator(StopRequest{*model_death_});
  }
  if (model_death_ && engine_.has_ended())
    throw Error(Code::lost, *model_death_, ". The files have been closed with their complete frames");
}

bool Server::poll_control(const std::atomic<int>& signal) {
  if (signal != 0 && !std::exchange(has_asked_to_stop_, true)) {
    engine_.send_to_coordinator(
        StopRequest{signal == SIGTERM ? "it received SIGTERM" : "it was interrupted"});
  }
  if (programs_ending_ && programs_ending_->test()) {
    programs_ending_.reset();
    if (self_ == Topology::coordinator)
      engine_.send_to_coordinator(StopRequest{"the programs of this launch have ended"});
  }
  if (programs_ending_ && engine_.has_ended()) control_server_.value().confirm_stop();
  check_for_deaths();
  return control_server_.value().poll();
}

bool Server::is_done() {
  if (!engine_.has_ended() || programs_ending_) return false;
  // Clients that are in a call get a moment to close their channels. The others learn later that the daemon
  // has gone.
  if (!ended_at_) ended_at_ = now();
  return (!engine_.has_clients() && !messenger_.is_busy()) || now() - *ended_at_ > 1s;
}

Duration Server::longest_sleep(Duration idle) {
  const bool is_transferring = messenger_.is_busy() || engine_.is_transferring();
  const bool may_come_without_doorbell =
      messenger_.has_far_ranks() || connections_.value().has_remote_clients();
  // On a busy virtual machine, merely waking every 10 ms costs over 1% of a core.
  const Duration at_rest =
      std::clamp(idle / 20, rank_settings_.poll_control, 3 * rank_settings_.poll_control);
  // Sources that cannot ring the doorbell are polled less and less often, but at least every poll.idle while
  // the run is active.
  const Duration longest =
      idle < 200 * rank_settings_.poll_idle ? std::min(rank_settings_.poll_idle, at_rest) : at_rest;
  if (is_transferring) return std::min(transfer_backoff(idle), longest);
  return may_come_without_doorbell ? os::backoff(idle, longest) : at_rest;
}

std::optional<Failure> Server::run(const std::atomic<int>& signal) {
  if (launch_.has_clients) programs_ending_ = launch_.launch_comm.start_barrier();
  Time last_work = now();
  Time next_control;
  while (!is_done()) {
    bool has_worked = false;
    if (now() >= next_control) {
      has_worked = poll_control(signal);
      mpi::empty_unmap_queue();
      next_control = now() + rank_settings_.poll_control;
    }
    has_worked = connections_.value().attach_arrivals(control_server_.value(), engine_, *this) || has_worked;
    {
      const os::Watchdog::Guard guard(watchdog_, 60s,
                                      "one call into MPI, probably for a client that died in mid-transfer");
      has_worked = engine_.step() || has_worked;
    }
    if (engine_.has_ended()) messenger_.doorbell().close();
    if (engine_.has_job()) {
      run_blocking([this] { engine_.do_job(); });
      has_worked = true;
    }
    if (has_worked || messenger_.doorbell().sleep(longest_sleep(now() - last_work))) last_work = now();
  }
  // No further context can come to a daemon that ends with the programs of its launch.
  if (!launch_.has_clients || self_ != Topology::coordinator || has_asked_to_stop_) return std::nullopt;
  auto failure = engine_.coordinator().coverage().first_unwritten();
  if (failure) std::cerr << "sluice: " + failure->message + '\n';
  return failure;
}

}  // namespace sluice::internal::daemon
