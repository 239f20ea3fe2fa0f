#include "daemon/loop/connections.hpp"

#include <algorithm>
#include <utility>

#include "protocol/channel/push_channel.hpp"
#include "protocol/channel/shm_channel.hpp"
#include "protocol/limits.hpp"
#include "protocol/mpi/port.hpp"
#include "protocol/wire.hpp"

namespace sluice::daemon {
namespace {

using namespace std::chrono_literals;

/// The longest that a client which never comes can pause the fronts.
constexpr auto accept_timeout = 2s;
constexpr auto mpi_patience = 60s;

}  // namespace

Connections::~Connections() {
  while (!connections_.empty()) retire({connections_.begin()->first, false});
}

Memory Connections::accept(const Open& open) {
  const os::Watchdog::Guard guard(watchdog_, mpi_patience, "MPI_Comm_accept for context " + quote(open.name));
  auto accepted = std::make_unique<Connection>(open, mpi::accept(port_, fronts_, accept_timeout));
  Connection& connection = *connections_.emplace(open.context, std::move(accepted)).first->second;
  if (open.inbox_bytes == 0 || open.clients == 0) return {};
  const os::SharedMemory& inbox = connection.inbox.emplace(os::SharedMemory::create(open.inbox_bytes));
  return {inbox.bytes(), {inbox.handle(), 0}};
}

void Connections::attach(Connection& connection, const mpi::Letter& letter, Engine& engine, Host& host) {
  const auto attach = decode<Attach>(letter.bytes);
  const Open& open = connection.open;
  if (attach.context != open.context) throw Error(Code::connect, "another context came in its place");
  std::optional<Memory> staging;
  if (attach.shared) {
    if (attach.shared->size_bytes < ShmChannel::header_bytes + limits::least_buffer_bytes) {
      throw Error(Code::invalid, "its shared memory is too small");
    }
    // The backs attach through this front's handle, which outlives the client's.
    const os::SharedMemory& memory =
        connection.staging.emplace_back(os::SharedMemory::attach(*attach.shared));
    staging = {memory.bytes().subspan(ShmChannel::header_bytes), {memory.handle(), ShmChannel::header_bytes}};
    connection.channels.push_back(
        std::make_unique<ShmChannel>(ShmChannel::End::front, memory.bytes().data(), doorbell_));
  } else {
    connection.channels.push_back(std::make_unique<PushChannel>(connection.clients, letter.sender));
    if (!attach.has_progress_thread && !std::exchange(connection.has_warned, true)) {
      host.log({Log::Level::warning, about(open.name) +
                                         "without MPI_THREAD_MULTIPLE, transport push moves data only "
                                         "inside library calls, so sending does not overlap computing"});
    }
  }
  engine.attach(open.context, letter.sender, *connection.channels.back(), staging, attach.buffer_bytes);
}

bool Connections::attach_arrivals(Engine& engine, Host& host) {
  bool has_worked = false;
  for (auto& [context, connection] : connections_) {
    const auto failure = attempt([&, &each = *connection] {
      while (each.arrived < each.open.clients) {
        const auto letter = each.arrivals.receive();
        if (!letter) return;
        ++each.arrived;
        has_worked = true;
        attach(each, *letter, engine, host);
      }
    });
    if (failure)
      engine.tell_lead(Trouble{context, {Code::connect, "cannot open a channel: " + failure->message}});
  }
  return has_worked;
}

void Connections::retire(const Retire& retire) {
  const auto entry = connections_.extract(retire.context);
  if (!entry) return;
  Connection& connection = *entry.mapped();
  const bool is_quiet =
      retire.is_clean || (connection.arrived == connection.open.clients && !connection.has_pushers());
  connection.channels.clear();
  if (retire.is_clean) {
    const os::Watchdog::Guard guard(watchdog_, mpi_patience,
                                    "MPI_Comm_disconnect from context " + quote(connection.open.name));
    attempt([&] { connection.clients.disconnect(); });
  } else if (!is_quiet) {
    connection.clients.release();
    if (connection.inbox) std::move(*connection.inbox).abandon();
  }
}

bool Connections::awaits_arrivals() const {
  return std::ranges::any_of(
      connections_, [](const auto& entry) { return entry.second->arrived < entry.second->open.clients; });
}

bool Connections::has_pushers() const {
  return std::ranges::any_of(connections_, [](const auto& entry) { return entry.second->has_pushers(); });
}

}  // namespace sluice::daemon
