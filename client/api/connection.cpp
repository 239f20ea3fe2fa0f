#include "client/api/connection.hpp"

#include <cstdlib>

#include "protocol/model/schema_rules.hpp"
#include "protocol/platform/mpi/info.hpp"
#include "protocol/platform/os/identity.hpp"
#include "protocol/streams/description.hpp"
#include "protocol/wire/codec.hpp"
#include "protocol/wire/contact.hpp"

namespace sluice::internal::client {
namespace {

/// The other ranks wait this much longer than rank 0, because rank 0 knows the cause of a failure.
constexpr auto extra_time_limit = std::chrono::seconds(10);

}  // namespace

std::unique_ptr<Connection> Connection::open(MPI_Comm ranks, const char* name, MPI_Info hints,
                                             const mpi::Launch* launch) {
  // The variable lets the jobs of an ensemble run the same program under different names.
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
  own.set_time_limit(timeout + parsed.wait_for + extra_time_limit);
  raise_if(own.first_failure(bad_argument));

  struct Identity {
    std::string name;
    std::string contact;
    std::string run;
  };
  const std::string contact = parsed.contact.value_or(launch != nullptr ? "" : default_contact());
  const auto first = decode<Identity>(own.broadcast(encode(Identity{name, contact, os::random_hex(16)}), 0));
  own.together([&] {
    if (first.name != name)
      throw Error(Code::mismatch, "rank ", own.rank(), " names the context ", quote(name),
                  ", but rank 0 names it ", quote(first.name));
  });
  ConnectArguments arguments{std::move(own), first.name, std::move(parsed), first.contact, launch, first.run};
  const auto configuration_path = attached_configuration(first.contact);
  return configuration_path ? attach(std::move(arguments), *configuration_path)
                            : connect_to_daemon(std::move(arguments));
}

void Connection::fill_setup(const ConnectArguments& arguments, const ConnectReply& connect_reply) {
  setup_ = {.name = arguments.name,
            .rank = arguments.ranks.rank(),
            .timeout = arguments.hints.timeout.value_or(connect_reply.defaults.timeout),
            .rules = connect_reply.rules,
            .streams = decode_streams(connect_reply.streams),
            .run = arguments.run};
}

}  // namespace sluice::internal::client
