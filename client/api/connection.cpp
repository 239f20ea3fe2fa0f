#include "client/api/connection.hpp"

#include <algorithm>

#include "protocol/channel/push_channel.hpp"
#include "protocol/channel/shm_channel.hpp"
#include "protocol/channel/threaded_channel.hpp"
#include "protocol/mpi/info.hpp"
#include "protocol/mpi/port.hpp"
#include "protocol/os/watchdog.hpp"
#include "protocol/schema_rules.hpp"
#include "protocol/wire.hpp"

namespace sluice::client {
namespace {

using namespace std::chrono_literals;

/// Once the daemon has said that it is accepting, MPI needs moments, even for thousands of ranks.
constexpr auto connect_limit = 60s;

std::vector<int> fronts_on_this_host(const Welcome& welcome) {
  const std::string host = os::host_identity();
  std::vector<int> fronts;
  for (int front = 0; front < std::ssize(welcome.fronts); ++front) {
    if (welcome.fronts[front].host == host) fronts.push_back(front);
  }
  return fronts;
}

}  // namespace

Connection::Connection(MPI_Comm ranks, const char* name, MPI_Info hints, std::optional<Process::Lobby> lobby)
    : lobby_(std::move(lobby)) {
  ConnectHints parsed;
  const auto bad_argument = attempt([&] {
    parsed = parse_connect_hints(mpi::read_hints(hints));
    if (name == nullptr) throw Error(Code::invalid, "name is NULL");
    check_name("context", name);
    agreement_.name = name;
  });
  agreement_.timeout = parsed.timeout.value_or(ClientDefaults{}.timeout);
  ranks_ = mpi::Communicator::duplicate(ranks, agreement_.timeout, "the other ranks to call sluice_connect");
  agreement_.rank = ranks_.rank();
  ranks_.set_patience(agreement_.timeout + parsed.wait_for +
                      10s);  // They outwait rank 0, which has the cause.
  raise_if(ranks_.first_failure(bad_argument));

  const auto greeting = from_first_rank<Greeting>([&] { return knock(parsed); });
  agreement_.timeout = parsed.timeout.value_or(greeting.welcome.defaults.timeout);
  agreement_.rules = greeting.welcome.rules;
  agreement_.streams = greeting.welcome.streams;
  ranks_.set_patience(agreement_.timeout + 10s);
  ranks_.together([&] { choose_front(greeting, parsed); });
  agreement_.terms = enter(greeting.welcome);

  os::Watchdog watchdog;
  const os::Watchdog::Guard guard(watchdog, connect_limit,
                                  "MPI_Comm_connect to the daemon, which may have died");
  fronts_ = mpi::connect(greeting.contact.mpi_port, ranks_, 5s);
  open_channel(greeting.welcome.context);
}

Connection::~Connection() {
  if (channel_) {
    os::Watchdog watchdog;
    const os::Watchdog::Guard guard(watchdog, connect_limit,
                                    "waiting for MPI to return from a send to the lost daemon");
    channel_.reset();
  }
  if (fronts_.release() != MPI_COMM_NULL && !front_doorbell_) std::move(*memory_).abandon();
}

void Connection::part() {
  channel_.reset();
  os::Watchdog watchdog;
  const os::Watchdog::Guard guard(watchdog, connect_limit,
                                  "MPI_Comm_disconnect from the daemon, which may have died");
  fronts_.disconnect();
}

template <class Result, class Action>
Result Connection::from_first_rank(const Action& action) {
  Bytes result;
  ranks_.together([&] {
    if (agreement_.rank == 0) result = encode(action());
  });
  return decode<Result>(ranks_.broadcast(std::move(result), 0));
}

Answer Connection::ask(const Question& question) {
  const Time deadline = now() + std::max<Duration>(agreement_.timeout, 5s);
  if (lead_line_) return lead_line_->ask(question, deadline);
  const Process::Lobby& lobby = lobby_.value();
  mpi::Mailbox mailbox(lobby.communicator, mpi::Tag::question, mpi::Tag::answer);
  mailbox.send(lobby.lead, encode_question("", question));
  return decode_answer(mailbox.await(lobby.lead, deadline, "the daemon of this launch to answer").bytes);
}

Connection::Greeting Connection::knock(const ConnectHints& hints) {
  if (lobby_ && !hints.contact) {
    return {agreement_.name, {.mpi_port = lobby_->mpi_port}, expect<Welcome>(ask(Knock{})), true};
  }
  FoundDaemon found = find_daemon(hints.contact.value_or(default_contact_path()), hints.wait_for);
  lead_line_ = std::move(found.line);
  return {agreement_.name, std::move(found.contact), std::move(found.welcome), false};
}

void Connection::choose_front(const Greeting& greeting, const ConnectHints& hints) {
  const Welcome& welcome = greeting.welcome;
  const int rank = agreement_.rank;
  if (agreement_.name != greeting.name) {
    throw Error(Code::mismatch, "rank ", rank, " names the context ", quote(agreement_.name),
                ", but rank 0 names it ", quote(greeting.name));
  }
  // Neighbouring ranks share a front, so that its pieces merge into long runs.
  front_ = static_cast<int>(rank * std::ssize(welcome.fronts) / ranks_.size());
  const std::vector<int> near = fronts_on_this_host(welcome);
  if (!near.empty() && near.size() < welcome.fronts.size()) front_ = near[rank % near.size()];

  const Transport transport = hints.transport.value_or(welcome.defaults.transport);
  const std::int64_t buffer_bytes = hints.buffer_bytes.value_or(welcome.defaults.buffer_bytes);
  if (transport != Transport::push) {
    const auto failure = attempt([&] {
      if (near.empty()) throw Error(Code::connect, "no front of the daemon runs on its host");
      auto doorbell = os::SharedMemory::attach(welcome.fronts[front_].doorbell);
      memory_ = std::make_unique<os::SharedMemory>(
          os::SharedMemory::create(ShmChannel::header_bytes + buffer_bytes));
      front_doorbell_ = std::make_unique<os::SharedMemory>(std::move(doorbell));
      staging_offset_ = ShmChannel::header_bytes;
    });
    if (failure && transport == Transport::shm) {
      throw Error(failure->code, "rank ", rank, " cannot use transport shm: ", failure->message,
                  "; use auto or push");
    }
  }
  if (!memory_) memory_ = std::make_unique<os::SharedMemory>(os::SharedMemory::create_private(buffer_bytes));

  if (greeting.via_lobby) return;  // In one launch, a death ends all.
  lifeline_.emplace(welcome.fronts[front_].control, greeting.contact.token, now() + 10s);
  lifeline_->tell(Lifeline{welcome.context, rank});
}

Terms Connection::enter(const Welcome& welcome) {
  std::vector<std::int64_t> clients(welcome.fronts.size());
  clients[front_] = 1;
  clients = ranks_.sum(std::move(clients));
  const auto least = ranks_.minimum({std::ssize(staging_buffer()), front_doorbell_ ? 1 : 0});
  return from_first_rank<Terms>([&] {
    const Enter question{
        welcome.context, agreement_.name, {clients.begin(), clients.end()}, least[1] == 0, least[0]};
    return expect<Admission>(ask(question)).terms;
  });
}

void Connection::open_channel(ContextId context) {
  Attach attach{.context = context,
                .buffer_bytes = std::ssize(staging_buffer()),
                .has_progress_thread = mpi::allows_threads()};
  if (front_doorbell_) {
    attach.shared = memory_->handle();
    channel_ = std::make_unique<ShmChannel>(ShmChannel::End::client, memory_->bytes().data(),
                                            os::Doorbell::at(front_doorbell_->bytes().data()));
  } else {
    channel_ = std::make_unique<PushChannel>(fronts_, front_, staging_buffer());
    if (attach.has_progress_thread) channel_ = std::make_unique<ThreadedChannel>(std::move(channel_));
  }
  mpi::Mailbox mailbox(fronts_, mpi::Tag::attach, mpi::Tag::attach);
  mailbox.send(front_, encode(attach));
  mailbox.flush_until(now() + connect_limit, "the daemon to open a channel");
}

}  // namespace sluice::client
