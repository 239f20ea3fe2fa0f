#include "client/api/connection.hpp"

#include <cstdlib>

#include "protocol/model/schema_rules.hpp"
#include "protocol/platform/mpi/info.hpp"
#include "protocol/platform/os/environment.hpp"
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
  const std::string chosen = os::environment_value("SLUICE_CONTEXT");
  if (!chosen.empty()) name = chosen.c_str();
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
  StreamDescription description = decode_streams(connect_reply.streams);
  const std::int64_t buffer_bytes =
      arguments.hints.buffer_bytes.value_or(connect_reply.defaults.buffer_bytes);
  setup_ = {.name = arguments.name,
            .rank = arguments.ranks.rank(),
            .timeout = arguments.hints.timeout.value_or(connect_reply.defaults.timeout),
            .rules = connect_reply.rules,
            .streams = std::move(description.streams),
            .run = arguments.run,
            .field_rules = std::move(description.fields),
            .ranks = arguments.ranks.size(),
            .buffer_bytes = arguments.ranks.minimum({buffer_bytes}).front()};
}

void Connection::exchange(RankMessages& messages, std::int64_t tag, const std::function<void()>& idle) {
  constexpr std::size_t header_length = 3;
  std::vector<std::int64_t> headers;
  for (std::size_t other = 0; other < messages.parts.size(); ++other)
    headers.insert(headers.end(), {tag, messages.numbers[other], std::ssize(messages.parts[other])});
  headers = ranks().all_to_all(headers, idle);
  std::vector<std::int64_t> sizes;
  for (std::size_t other = 0; other < messages.parts.size(); ++other) {
    if (headers[other * header_length] != tag) {
      throw Error(Code::mismatch, "ranks ", setup_.rank, " and ", other,
                  " are at different times; every rank must make the same calls of sluice_set_time");
    }
    messages.numbers[other] = headers[other * header_length + 1];
    sizes.push_back(headers[other * header_length + 2]);
  }
  messages.parts = ranks().exchange(std::move(messages.parts), sizes, idle);
}

}  // namespace sluice::internal::client
