#include "daemon/loop/server.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>
#include <utility>

#include "protocol/control_line.hpp"
#include "protocol/wire.hpp"

namespace sluice::daemon {
namespace {

using namespace std::chrono_literals;

/// Clients get their own timeout first, and with it an error that says more than the watchdog can.
Duration file_patience(Duration timeout) { return timeout + std::max<Duration>(timeout, 20s); }

std::shared_ptr<spdlog::logger> make_logger(const Roster& roster, int self, const std::string& level) {
  auto logger = std::make_shared<spdlog::logger>(cat("rank ", self, ' ', roster.role_of(self)),
                                                 std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger->set_pattern("[%Y-%m-%d %T.%e] [sluice %n] [%l] %v");
  logger->set_level(spdlog::level::from_str(level));
  return logger;
}

}  // namespace

Server::Server(const mpi::Launch& launch, config::Settings settings, const std::string& trace_path,
               os::Watchdog& watchdog)
    : launch_(launch),
      settings_(std::move(settings)),
      watchdog_(watchdog),
      self_(launch.program.rank()),
      post_(launch.program),
      roster_(Roster::assign(post_.nodes(), settings_.server.backs_per_node,
                             settings_.server.sharing == config::Sharing::node)),
      logger_(make_logger(roster_, self_, settings_.log_level)),
      team_(launch.program.split(roster_.is_front(self_) ? 0 : 1)),
      storage_(team_, watchdog, file_patience(settings_.client.timeout)),
      mappings_(settings_.server.memory_bytes / 2 + 32 * mib),
      engine_(roster_, self_,
              {settings_.server.memory_bytes, settings_.server.cache_bytes, !trace_path.empty()},
              {*this, storage_, mappings_, now}) {
  team_.set_patience(std::chrono::hours(24 * 365));  // A back that gave up would leave its crew out of step.
  launch.program.together([&] {
    if (self_ == Roster::lead && !trace_path.empty()) trace_.emplace(trace_path);
  });
  open_doors();
}

Server::~Server() {
  if (has_published_) {
    attempt([&] {  // Unless a successor has replaced it.
      if (read_contact(settings_.server.contact).token == token_)
        std::remove(settings_.server.contact.c_str());
    });
  }
  if (door_) door_->confirm_stop();
}

void Server::open_doors() {
  const mpi::Communicator& ranks = launch_.program;
  const bool is_lead = self_ == Roster::lead;
  token_ = decode<std::string>(ranks.broadcast(encode(is_lead ? new_token() : ""), Roster::lead));
  ranks.together([&] {
    if (is_lead) port_.emplace();
    if (roster_.is_front(self_) && !launch_.has_clients) door_.emplace(settings_.server.listen, token_);
    if (roster_.is_front(self_) && launch_.has_clients) door_.emplace(launch_.lobby);
  });
  const std::string port = port_ ? port_->name() : "";
  if (door_) connections_.emplace(team_, post_.doorbell(), watchdog_, port);

  const FrontCard card{os::host_identity(), post_.doorbell_handle(), door_ ? door_->address() : Address{}};
  const std::vector<Bytes> cards = ranks.gather_all(encode(card));
  Welcome welcome{.defaults = settings_.client, .rules = settings_.rules, .streams = settings_.streams};
  for (const int front : roster_.fronts) welcome.fronts.push_back(decode<FrontCard>(cards[front]));
  if (is_lead) door_.value().set_welcome(std::move(welcome));

  if (launch_.has_clients) {
    static_cast<void>(launch_.lobby.broadcast(encode(port), launch_.lead.value()));
    programs_ending_ = launch_.lobby.start_barrier();
  } else {
    ranks.together([&] {
      if (is_lead) publish_contact({card.control, token_, port});
    });
  }
  logger_->debug("started");
  if (!is_lead) return;
  if (settings_.server.sharing == config::Sharing::node && !roster_.reads_by_node)
    logger_->warn("server.input.sharing is 'node', but some front has no back on its node; using 'exchange'");
  logger_->info("serving with {} front(s) and {} back(s); {}", roster_.fronts.size(), roster_.backs.size(),
                has_published_ ? "the contact file is " + quote(settings_.server.contact)
                               : "clients are in this launch");
}

void Server::publish_contact(const Contact& contact) {
  const std::filesystem::path path = settings_.server.contact;
  std::error_code error;
  if (std::filesystem::exists(path, error) && !std::filesystem::is_empty(path, error)) {
    if (const auto failure = attempt([&] { read_contact(path); })) {
      throw Error(Code::exists, "will not replace ", quote(path.string()), ": ", failure->message,
                  ". Remove it, or set server.contact");
    }
    if (!attempt([&] { find_daemon(path, {}); })) {
      throw Error(Code::exists, "another daemon is already serving at the contact file ",
                  quote(path.string()), "; end it with 'sluice stop', or set server.contact");
    }
  }
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  write_contact(path, contact);
  has_published_ = true;
}

void Server::log(const Log& log) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  logger_->log(levels.at(static_cast<std::size_t>(log.level)), "{}", log.text);
}

void Server::report(const Report& report) { std::cout << report.text << std::flush; }

void Server::draw(const Track& track) {
  if (trace_) trace_->draw(track);
}

bool Server::poll_control(const std::atomic<int>& signal) {
  if (signal != 0 && !std::exchange(has_asked_to_stop_, true)) {
    engine_.tell_lead(StopRequest{signal == SIGTERM ? "it received SIGTERM" : "it was interrupted"});
  }
  if (programs_ending_ && programs_ending_->test()) {
    programs_ending_.reset();
    if (self_ == Roster::lead) engine_.tell_lead(StopRequest{"the programs of this launch have ended"});
  }
  return door_ && door_->poll(engine_);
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
  const bool may_come_unrung =
      post_.has_far_ranks() ||
      (connections_ && (connections_->has_pushers() || connections_->awaits_arrivals()));
  // What cannot ring the doorbell is polled ever more rarely: up to poll.idle while a run is lively, and up
  // to poll.control after that.
  const Duration longest =
      idle < 200 * server.poll_idle ? std::min(server.poll_idle, server.poll_control) : server.poll_control;
  if (is_transferring) return std::min(transfer_backoff(idle), longest);
  return may_come_unrung ? os::backoff(idle, longest) : server.poll_control;
}

void Server::run(const std::atomic<int>& signal) {
  Time last_work = now();
  Time next_control;
  while (!is_done()) {
    bool has_worked = false;
    if (now() >= next_control) {
      has_worked = poll_control(signal);
      next_control = now() + settings_.server.poll_control;
    }
    has_worked = (connections_ && connections_->attach_arrivals(engine_, *this)) || has_worked;
    {
      const os::Watchdog::Guard guard(watchdog_, 60s,
                                      "one call into MPI, probably for a client that died in mid-transfer");
      has_worked = engine_.step() || has_worked;
    }
    if (engine_.has_job()) {
      engine_.do_job();
      has_worked = true;
    }
    if (has_worked || post_.doorbell().sleep(longest_sleep(now() - last_work))) last_work = now();
  }
}

}  // namespace sluice::daemon
