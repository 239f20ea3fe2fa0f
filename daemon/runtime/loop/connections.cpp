#include "daemon/runtime/loop/connections.hpp"

#include <algorithm>
#include <utility>

#include "protocol/base/limits.hpp"
#include "protocol/channel/shm_channel.hpp"
#include "protocol/channel/tcp_channel.hpp"
#include "protocol/mpi_channel/pull_channel.hpp"
#include "protocol/platform/mpi/port.hpp"

namespace sluice::internal::daemon {
namespace {

using namespace std::chrono_literals;

/// The longest time for which a client that never connects can block the fronts.
constexpr auto accept_timeout = 2s;
constexpr auto mpi_time_limit = 60s;

}  // namespace

Connections::~Connections() {
  while (!connections_.empty()) close_channels({connections_.begin()->first});
}

void Connections::join(Connection& connection, const CommSetup& comm_setup) const {
  const os::Watchdog::Guard guard(parts_.watchdog, mpi_time_limit,
                                  "MPI_Comm_accept for context " + quote(connection.setup.name));
  if (!port_ && comm_setup.launch_rank < 0) throw Error(Code::connect, "the daemon has no MPI port");
  connection.comm =
      port_ ? mpi::accept(*port_, parts_.fronts, accept_timeout)
            : mpi::connect_within_launch(parts_.launch_comm, comm_setup.launch_rank, parts_.fronts);
  if (comm_setup.has_windows)
    connection.window = mpi::Window::join(connection.comm, true, parts_.fronts.rank());
}

Memory Connections::accept(const AcceptContext& setup) {
  Connection accepted{setup};
  if (setup.comm_setup) join(accepted, *setup.comm_setup);
  Connection& connection = connections_.emplace(setup.context, std::move(accepted)).first->second;
  if (setup.inbox_bytes == 0 || setup.clients == 0) return {};
  const os::SharedMemory& inbox = connection.inbox.emplace(os::SharedMemory::create(setup.inbox_bytes));
  return {inbox.bytes(), {inbox.handle(), 0}};
}

std::unique_ptr<Channel> Connections::open_remote_channel(Connection& connection,
                                                          ControlServer::Arrival arrival, Host& host) {
  const Attach& attach = arrival.attach;
  if (attach.transport == Transport::tcp && arrival.messages && arrival.payload)
    return std::make_unique<TcpChannel>(std::move(*arrival.messages), std::move(*arrival.payload));
  const bool pulls = attach.transport == Transport::pull;
  if (!is_over_mpi(attach.transport) || !connection.setup.comm_setup || (pulls && !connection.window))
    throw Error(Code::connect, "rank ", attach.rank, " lacks what transport ", name_of(attach.transport),
                " needs");
  if (!std::exchange(connection.has_mpi_channels, true) && !attach.has_progress_thread) {
    host.log({Severity::warning,
              cat(about(connection.setup.name), "without MPI_THREAD_MULTIPLE, transport ",
                  name_of(attach.transport), " moves data only inside library calls",
                  pulls ? " unless the network has RDMA" : "", ", so sending does not overlap computing")});
  }
  const auto is_alive = [&host, context = attach.context](int rank) { return host.is_alive(context, rank); };
  connection.comm.set_liveness_check(is_alive);
  if (!pulls) return std::make_unique<PushChannel>(connection.comm, attach.rank);
  return std::make_unique<pull::FrontEnd>(connection.comm, attach.rank, *connection.window,
                                          [is_alive, rank = attach.rank] { return is_alive(rank); });
}

void Connections::attach(Connection& connection, ControlServer::Arrival arrival, Engine& engine, Host& host) {
  const Attach attach = arrival.attach;
  std::optional<Memory> staging;
  if (attach.transport == Transport::shm) {
    if (!attach.shared || attach.shared->size_bytes < ShmChannel::header_bytes + limits::least_buffer_bytes)
      throw Error(Code::invalid, "its shared memory is too small");
    // The backs attach through this front's handle, which outlives the client's.
    const os::SharedMemory& memory =
        connection.staging.emplace_back(os::SharedMemory::attach(*attach.shared));
    staging = {memory.bytes().subspan(ShmChannel::header_bytes), {memory.handle(), ShmChannel::header_bytes}};
    connection.channels.push_back(
        std::make_unique<ShmChannel>(ShmChannel::End::front, memory.bytes().data(), parts_.doorbell));
  } else {
    connection.channels.push_back(open_remote_channel(connection, std::move(arrival), host));
  }
  engine.attach(attach, *connection.channels.back(), staging);
}

bool Connections::attach_arrivals(ControlServer& control_server, Engine& engine, Host& host) {
  bool has_worked = false;
  for (auto& entry : connections_) {
    Connection& connection = entry.second;
    if (connection.arrived >= connection.setup.clients) continue;
    for (ControlServer::Arrival& arrival : control_server.take_arrivals(entry.first)) {
      ++connection.arrived;
      has_worked = true;
      if (const auto failure = attempt([&] { attach(connection, std::move(arrival), engine, host); }))
        engine.send_to_lead(
            ContextFailed{entry.first, {Code::connect, "cannot open a channel: " + failure->message}});
    }
  }
  return has_worked;
}

std::optional<Failure> Connections::close_channels(const CloseChannels& action) {
  const auto entry = connections_.extract(action.context);
  if (!entry) return std::nullopt;
  Connection& connection = entry.mapped();
  connection.channels.clear();
  if (!connection.setup.comm_setup) return std::nullopt;
  if (action.is_clean) {
    const os::Watchdog::Guard guard(parts_.watchdog, mpi_time_limit,
                                    "MPI_Comm_disconnect from context " + quote(connection.setup.name));
    return attempt([&] {
      if (connection.window && action.is_orderly) connection.window->close();
      connection.comm.disconnect(connection.setup.comm_setup->launch_rank >= 0);
    });
  }
  if (connection.arrived < connection.setup.clients || connection.has_mpi_channels) {
    connection.comm.release();
    if (connection.inbox) std::move(*connection.inbox).abandon();
  }
  return std::nullopt;
}

bool Connections::has_remote_clients() const {
  return std::ranges::any_of(connections_, [](const auto& entry) {
    return entry.second.channels.size() > entry.second.staging.size();
  });
}

}  // namespace sluice::internal::daemon
