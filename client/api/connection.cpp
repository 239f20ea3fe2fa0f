#include "client/api/connection.hpp"

#include <cstdlib>

#include "protocol/contact.hpp"
#include "protocol/mpi/info.hpp"
#include "protocol/os/identity.hpp"
#include "protocol/schema_rules.hpp"
#include "protocol/wire.hpp"

namespace sluice::client {
namespace {

/// The others outwait rank 0, which has the cause.
constexpr auto extra_patience = std::chrono::seconds(10);

}  // namespace

std::unique_ptr<Connection> Connection::open(MPI_Comm ranks, const char* name, MPI_Info hints,
                                             const mpi::Launch* launch) {
  // So that the jobs of an ensemble can run one program.
  const char* const chosen = std::getenv("SLUICE_CONTEXT");  // NOLINT(concurrency-mt-unsafe)
  if (chosen != nullptr && *chosen != '\0') name = chosen;
  ConnectHints parsed;
  const auto bad_argument = attempt([&] {
    parsed = parse_connect_hints(mpi::read_hints(hints));
    if (name == nullptr) throw Error(Code::invalid, "name is NULL");
    check_name("context", name);
  });
  const Duration timeout = parsed.timeout.value_or(ClientDefaults{}.timeout);
  auto own = mpi::Communicator::duplicate(ranks, timeout, "the other ranks to call sluice_connect");
  own.set_patience(timeout + parsed.wait_for + extra_patience);
  raise_if(own.first_failure(bad_argument));

  struct Heading {
    std::string name;
    std::string contact;
    std::string run;
  };
  const std::string contact = parsed.contact.value_or(launch != nullptr ? "" : default_contact());
  const auto first = decode<Heading>(own.broadcast(encode(Heading{name, contact, os::random_hex(16)}), 0));
  own.together([&] {
    if (first.name != name)
      throw Error(Code::mismatch, "rank ", own.rank(), " names the context ", quote(name),
                  ", but rank 0 names it ", quote(first.name));
  });
  Gathering gathering{std::move(own), first.name, std::move(parsed), first.contact, launch, first.run};
  const auto configuration_path = attached_configuration(first.contact);
  return configuration_path ? attach(std::move(gathering), *configuration_path)
                            : connect_to_daemon(std::move(gathering));
}

void Connection::agree(const Gathering& gathering, const Welcome& welcome) {
  agreement_ = {.name = gathering.name,
                .rank = gathering.ranks.rank(),
                .timeout = gathering.hints.timeout.value_or(welcome.defaults.timeout),
                .rules = welcome.rules,
                .streams = welcome.streams,
                .run = gathering.run};
}

}  // namespace sluice::client
