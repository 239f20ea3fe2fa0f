#include "daemon/loop/server.hpp"

#include <algorithm>
#include <csignal>
#include <iostream>
#include <utility>

#include "protocol/mpi/ucx_leaks.hpp"
#include "protocol/os/identity.hpp"
#include "protocol/wire.hpp"

namespace sluice::daemon {
namespace {

using namespace std::chrono_literals;

/// The first rank of the team.
int captain_of(const Roster& roster, int self) {
  return roster.is_front(self) ? roster.service_of(self).lead()
                               : roster.crews[roster.crew_of(self).value()].backs.front();
}

Policy traced(Policy policy, bool tracing) {
  policy.tracing = tracing;
  return policy;
}

}  // namespace

Server::Server(const mpi::Launch& launch, config::Settings settings, const std::string& trace_path,
               os::Watchdog& watchdog)
    : launch_(launch),
      settings_(std::move(settings)),
      watchdog_(watchdog),
      self_(launch.program.rank()),
      post_(launch.program),
      roster_(roster_of(settings_.server, post_.nodes())),
      logbook_(cat("rank ", self_, ' ', roster_.role_of(self_)), settings_.log_level),
      team_(launch.program.split(captain_of(roster_, self_))),
      storage_(team_, watchdog, file_patience(settings_)),
      mappings_(mapped_bytes(settings_.server)),
      engine_(roster_, self_, traced(policy_of(settings_), !trace_path.empty()),
              {*this, storage_, mappings_, now}) {
  team_.set_patience(crew_patience);
  const mpi::Communicator& ranks = launch.program;
  const bool is_desk = self_ == Roster::desk;
  const auto token = decode<std::string>(ranks.broadcast(encode(is_desk ? new_token() : ""), Roster::desk));
  ranks.together([&] {
    if (is_desk && !trace_path.empty()) trace_.emplace(trace_path);
    if (roster_.is_front(self_)) open_doors(token);
  });
  welcome(token);
  ranks.together([&] {
    if (is_desk) announce(token);
  });
  engine_.tell_desk(engine_.facts());
  if (is_desk) deputy_.emplace([this] { door_.value().answer_queries(); });
  log({Severity::debug, "started"});
}

Server::~Server() {  // NOLINT(bugprone-exception-escape): only running out of memory throws.
  contact_file_.reset();
  if (door_) door_->confirm_stop();
}

void Server::open_doors(const std::string& token) {
  const bool has_ports = settings_.server.connect == config::Connect::port;
  if (const auto failure = attempt([&] {
        if (has_ports && roster_.is_lead(self_)) port_.emplace();
      })) {
    throw Error(failure->code, failure->message,
                ". With an MPI that has no ports, set server.connect to world");
  }
  connections_.emplace(Connections::Parts{team_, launch_.lobby, post_.doorbell(), watchdog_},
                       has_ports ? std::optional(port_ ? port_->name() : "") : std::nullopt);
  Door& door = door_.emplace(engine_, roster_.is_lead(self_), launch_.has_clients ? &launch_.lobby : nullptr);
  const auto failure = attempt([&] { door.listen(settings_.server.listen, token); });
  // The programs of this launch need no listener.
  if (!launch_.has_clients || settings_.server.listen != config::ServerSettings{}.listen) raise_if(failure);
}

void Server::welcome(const std::string& token) {
  const FrontCard card{os::host_identity(), post_.doorbell_handle(), door_ ? door_->address() : Address{},
                       launch_.lobby.rank(), launch_.node};
  const std::vector<Bytes> all =
      launch_.program.gather_all(encode(Venue{{card}, port_ ? std::optional(port_->name()) : std::nullopt}));
  if (self_ != Roster::desk) return;
  std::vector<Venue> venues;
  for (const Service& service : roster_.services) {
    Venue& venue =
        venues.emplace_back(Venue{{}, decode<Venue>(all[service.lead()]).mpi_port, mpi::library_name()});
    for (const int front : service.fronts) venue.fronts.push_back(decode<Venue>(all[front]).fronts.front());
  }
  door_.value().set_welcome(
      {.defaults = settings_.client, .rules = settings_.rules, .streams = settings_.streams, .token = token},
      std::move(venues));
}

void Server::announce(const std::string& token) {
  const std::string& path = settings_.server.contact;
  const auto failure = attempt([&] {
    const Address address = door_.value().address();
    if (address.port == 0) throw Error(Code::connect, "it cannot listen on the loopback interface");
    contact_file_.emplace(path, Contact{address, token}, !launch_.has_clients);
  });
  if (!launch_.has_clients) raise_if(failure);
  if (failure) log({Severity::warning, "'sluice status' cannot reach this daemon: " + failure->message});
  if (settings_.server.sharing == config::Sharing::node &&
      !std::ranges::all_of(roster_.crews, &Crew::reads_by_node)) {
    log({Severity::warning,
         "server.input.sharing is 'node', but some front has no back of some crew on its node; that crew "
         "uses 'exchange'"});
  }
  std::vector<std::string> staff;
  for (const auto& [name, fronts, backs, crews] : roster_.services) {
    staff.push_back(cat(fronts.size(), " front(s) and ", backs.size(), " back(s)",
                        crews.size() > 1 ? cat(" in ", crews.size(), " crews") : "",
                        settings_.server.services.empty() ? "" : " as " + quote(name)));
  }
  log({Severity::info,
       cat("serving with ", join(staff, ", "), launch_.has_clients ? "; clients are in this launch" : "",
           failure ? "" : "; the contact file is " + quote(path))});
}

template <class Call>
auto Server::covered(const Call& call) {
  return deputy_ ? deputy_->cover(call) : call();
}

Memory Server::accept(const Open& open) {
  return covered([&] { return connections_.value().accept(open); });
}

void Server::retire(const Retire& retire) {
  if (const auto failure = connections_.value().retire(retire))
    log({Severity::warning, cat("context ", retire.context, ": disconnecting: ", failure->message)});
}

Vitals Server::vitals() { return {os::own_origin(), os::resident_bytes()}; }

void Server::report(const Report& report) { std::cout << report.text << std::flush; }

void Server::draw(const Track& track) {
  if (trace_) trace_->draw(track);
}

bool Server::poll_control(const std::atomic<int>& signal) {
  if (signal != 0 && !std::exchange(has_asked_to_stop_, true)) {
    engine_.tell_desk(StopRequest{signal == SIGTERM ? "it received SIGTERM" : "it was interrupted"});
  }
  if (programs_ending_ && programs_ending_->test()) {
    programs_ending_.reset();
    if (self_ == Roster::desk) engine_.tell_desk(StopRequest{"the programs of this launch have ended"});
  }
  if (door_ && programs_ending_ && engine_.has_ended()) door_->confirm_stop();
  return door_ && door_->poll();
}

bool Server::is_done() {
  if (!engine_.has_ended() || programs_ending_) return false;
  // Clients that are in a call get a moment to take their leave. The others learn later that we have gone.
  if (!ended_at_) ended_at_ = now();
  return (!engine_.has_clients() && !post_.is_busy()) || now() - *ended_at_ > 1s;
}

Duration Server::longest_sleep(Duration idle) {
  const config::ServerSettings& server = settings_.server;
  const bool is_transferring = post_.is_busy() || engine_.is_transferring();
  const bool may_come_unrung = post_.has_far_ranks() || (connections_ && connections_->has_remote_clients());
  // On a busy virtual machine, merely waking every 10 ms costs over 1% of a core.
  const Duration at_rest = std::clamp(idle / 20, server.poll_control, 3 * server.poll_control);
  // What cannot ring the doorbell is polled ever more rarely, but every poll.idle while a run is lively.
  const Duration longest = idle < 200 * server.poll_idle ? std::min(server.poll_idle, at_rest) : at_rest;
  if (is_transferring) return std::min(transfer_backoff(idle), longest);
  return may_come_unrung ? os::backoff(idle, longest) : at_rest;
}

std::optional<Failure> Server::run(const std::atomic<int>& signal) {
  if (launch_.has_clients) programs_ending_ = launch_.lobby.start_barrier();
  Time last_work = now();
  Time next_control;
  while (!is_done()) {
    bool has_worked = false;
    if (now() >= next_control) {
      has_worked = poll_control(signal);
      mpi::empty_unmap_queue();
      next_control = now() + settings_.server.poll_control;
    }
    has_worked = (connections_ && connections_->attach_arrivals(door_.value(), engine_, *this)) || has_worked;
    {
      const os::Watchdog::Guard guard(watchdog_, 60s,
                                      "one call into MPI, probably for a client that died in mid-transfer");
      has_worked = engine_.step() || has_worked;
    }
    if (engine_.has_job()) {
      covered([this] { engine_.do_job(); });
      has_worked = true;
    }
    if (has_worked || post_.doorbell().sleep(longest_sleep(now() - last_work))) last_work = now();
  }
  // No further context can come to a daemon that ends with the programs of its launch.
  if (!launch_.has_clients || self_ != Roster::desk || has_asked_to_stop_) return std::nullopt;
  auto failure = engine_.desk().coverage().first_unwritten();
  if (failure) std::cerr << "sluice: " + failure->message + '\n';
  return failure;
}

}  // namespace sluice::daemon
