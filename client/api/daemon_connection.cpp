// The handshake with a daemon, and the choice of a front and a transport.
#include <algorithm>

#include "client/api/connection.hpp"
#include "client/api/launch_daemon.hpp"
#include "protocol/channel/shm_channel.hpp"
#include "protocol/channel/tcp_channel.hpp"
#include "protocol/channel/threaded_channel.hpp"
#include "protocol/mpi_channel/pull_channel.hpp"
#include "protocol/platform/mpi/port.hpp"
#include "protocol/platform/os/identity.hpp"
#include "protocol/platform/os/shared_memory.hpp"
#include "protocol/platform/os/watchdog.hpp"
#include "protocol/wire/codec.hpp"
#include "protocol/wire/control_connection.hpp"

namespace sluice::internal::client {
namespace {

using namespace std::chrono_literals;

/// Once the daemon has said that it is accepting, MPI connects quickly, even for thousands of ranks.
constexpr auto connect_limit = 60s;

/// Runs `action`, and ends the process if it takes longer than connect_limit.
template <class Action>
void with_watchdog(const std::string& activity, const Action& action) {
  os::Watchdog watchdog;
  const os::Watchdog::Guard guard(watchdog, connect_limit, activity);
  action();
}

/// A connection to a daemon. The constructor performs the whole handshake.
class DaemonConnection final : public Connection {
 public:
  explicit DaemonConnection(ConnectArguments arguments)
      : arguments_(std::move(arguments)), ranks_(arguments_.ranks) {
    reply_ = from_first_rank<ConnectReply>([&] { return request_context(); });
    if (reply_.endpoints.mpi_library != mpi::library_name()) {
      throw Error(Code::mismatch, "the model runs on ", mpi::library_name(), " and the daemon on ",
                  printable(reply_.endpoints.mpi_library), "; build both with one MPI library");
    }
    fill_setup(arguments_, reply_);
    ranks_.set_time_limit(setup().timeout + 10s);
    ranks_.together([&] {
      choose_front();
      if (!is_in_launch() || attach_.transport == Transport::tcp) open_sockets();
    });
    const AdmitRequest admit_request = make_admit_request();
    mutable_setup().flow_limits =
        from_first_rank<FlowLimits>([&] { return request_admission(admit_request); });
    if (!liveness_socket_) send_over_mpi(front().launch_rank, attach_);
    if (admit_request.comm_setup)
      with_watchdog("MPI_Comm_connect to the daemon, which may have died",
                    [&] { join(*admit_request.comm_setup); });
    open_channel();
    if (is_in_launch() && front().host == os::host_identity())
      attempt([&] { watch_daemon_rank(front().doorbell); });
  }
  DaemonConnection(const DaemonConnection&) = delete;
  DaemonConnection& operator=(const DaemonConnection&) = delete;

  ~DaemonConnection() override {  // NOLINT(bugprone-exception-escape): only running out of memory throws.
    if (channel_)
      with_watchdog("waiting for MPI to return from a send to the lost daemon", [&] { channel_.reset(); });
    const bool has_closed_channel =
        intercomm_.release() == MPI_COMM_NULL && (!window_ || window_->is_closed());
    if (!has_closed_channel && is_over_mpi(attach_.transport)) std::move(memory_.value()).abandon();
  }

  void disconnect(bool is_orderly) override {
    if (intercomm_.handle() == MPI_COMM_NULL) return channel_.reset();
    with_watchdog("MPI_Comm_disconnect from the daemon, which may have died", [&] {
      if (window_ && is_orderly) window_->close();
      channel_.reset();
      intercomm_.disconnect(is_in_launch());
    });
  }

  [[nodiscard]] const mpi::Communicator& ranks() const override { return ranks_; }
  Channel& channel() override { return *channel_; }
  std::span<std::byte> staging_buffer() override { return memory_.value().bytes().subspan(staging_offset()); }
  void populate(Extent extent) override {
    memory_.value().populate({staging_offset() + extent.offset, extent.size});
  }
  bool daemon_has_gone() override {
    return liveness_socket_ ? liveness_socket_->daemon_has_gone() : has_daemon_rank_died(setup().timeout / 2);
  }
  [[nodiscard]] bool shares_launch() const override { return is_in_launch(); }

 private:
  [[nodiscard]] bool is_in_launch() const { return arguments_.contact.empty(); }
  [[nodiscard]] const FrontAddress& front() const { return reply_.endpoints.fronts[front_]; }
  [[nodiscard]] std::int64_t staging_offset() const { return attach_.shared ? ShmChannel::header_bytes : 0; }
  [[nodiscard]] Time deadline() const {
    return now() + std::max<Duration>(arguments_.hints.timeout.value_or(reply_.defaults.timeout), 5s);
  }

  /// Runs `action` on rank 0, and gives its result or its Error to all ranks.
  template <class Result, class Action>
  Result from_first_rank(const Action& action) {
    Bytes result;
    ranks_.together([&] {
      if (ranks_.rank() == 0) result = encode(action());
    });
    return decode<Result>(ranks_.broadcast(std::move(result), 0));
  }

  void send_over_mpi(int rank, const EndpointRequest& request) {
    mpi::Mailbox mailbox(arguments_.launch->launch_comm, mpi::Tag::question, mpi::Tag::answer);
    mailbox.send(rank, encode_endpoint_request("", request));
    mailbox.flush_until(deadline(), "the daemon of this launch to listen");
  }

  EndpointReply ask_over_mpi(int rank, const EndpointRequest& request) {
    send_over_mpi(rank, request);
    mpi::Mailbox mailbox(arguments_.launch->launch_comm, mpi::Tag::question, mpi::Tag::answer);
    return decode_endpoint_reply(
        mailbox.await(rank, deadline(), "the daemon of this launch to answer").bytes);
  }

  ConnectReply request_context() {
    const ConnectRequest request{arguments_.hints.service, ranks_.size()};
    if (is_in_launch())
      return expect<ConnectReply>(ask_over_mpi(arguments_.launch->coordinator.value(), request));
    return find_daemon(arguments_.contact, arguments_.hints.wait_for, request);
  }

  [[nodiscard]] std::vector<int> fronts_on_this_host(bool uses_mpi) const {
    const std::string host = os::host_identity();
    std::vector<int> near;
    for (int each = 0; each < std::ssize(reply_.endpoints.fronts); ++each) {
      const FrontAddress& front_address = reply_.endpoints.fronts[each];
      if (front_address.host == host && (!uses_mpi || front_address.node == arguments_.launch->node))
        near.push_back(each);
    }
    return near;
  }

  void choose_front() {
    const std::int64_t fronts = std::ssize(reply_.endpoints.fronts);
    const std::int64_t rank = ranks_.rank();
    // The offset keeps small contexts from all choosing the lead.
    const std::int64_t rotation = reply_.context - 1;
    // Neighbouring ranks share a front, so that its pieces merge into long runs.
    front_ = static_cast<int>((rank * fronts / ranks_.size() + rotation) % fronts);
    Transport wanted = arguments_.hints.transport.value_or(reply_.defaults.transport);
    if (is_over_mpi(wanted) && reply_.avoids_mpi && !is_in_launch()) wanted = Transport::automatic;
    const std::vector<int> near = fronts_on_this_host(is_in_launch() && wanted != Transport::shm);
    if (!near.empty() && std::ssize(near) < fronts) front_ = near[(rank + rotation) % std::ssize(near)];

    attach_ = {.context = reply_.context,
               .rank = ranks_.rank(),
               .location = os::own_process_location(),
               .transport = wanted,
               .buffer_bytes = arguments_.hints.buffer_bytes.value_or(reply_.defaults.buffer_bytes),
               .has_progress_thread = mpi::allows_threads(),
               .timeout = setup().timeout};
    if (wanted == Transport::automatic || wanted == Transport::shm) {
      const auto failure = attempt([&] { share_memory(!near.empty()); });
      if (failure && wanted == Transport::shm)
        throw Error(failure->code, "rank ", rank, " cannot use transport shm: ", failure->message,
                    "; use auto");
      // MPI does not always survive the death of a peer. Within one launch that does not matter, because a
      // death ends all ranks anyway.
      const Transport far = is_in_launch() ? Transport::push : Transport::tcp;
      attach_.transport = failure ? far : Transport::shm;
    }
    if (is_over_mpi(attach_.transport) && !is_in_launch() && !reply_.endpoints.mpi_port) {
      throw Error(Code::invalid, "a separately launched model needs an MPI port for transport ",
                  name_of(wanted), ", and the daemon has server.connect: world; use auto or tcp");
    }
    if (attach_.transport == Transport::pull && !is_in_launch() && mpi::uses_ofi()) {
      throw Error(
          Code::invalid,
          "with MPICH over OFI, a separately launched model cannot use transport pull, because its death "
          "would hang the daemon; use auto or push");
    }
    if (is_over_mpi(attach_.transport) && !is_in_launch() && !mpi::can_connect_launches()) {
      throw Error(
          Code::connect, "for transport ", name_of(wanted),
          ", Open MPI joins separate launches only through its name server; start ompi-server and export "
          "OMPI_MCA_pmix_server_uri for both, or use auto");
    }
    // The kernel sends from shared memory without a copy. A limit on the size of files may forbid it.
    if (attach_.transport == Transport::tcp)
      attempt([&] { memory_.emplace(os::SharedMemory::create(attach_.buffer_bytes)); });
    if (!memory_) memory_.emplace(os::SharedMemory::create_private(attach_.buffer_bytes));
  }

  void share_memory(bool is_near) {
    if (!is_near) throw Error(Code::connect, "no front of the daemon runs on its host");
    front_doorbell_.emplace(os::SharedMemory::attach(front().doorbell));
    attach_.shared =
        memory_.emplace(os::SharedMemory::create(ShmChannel::header_bytes + attach_.buffer_bytes)).handle();
  }

  ControlConnection connect_to_endpoint(const FrontAddress& front_address, const EndpointRequest& request) {
    ControlConnection connection(front_address.control, reply_.token, now() + 10s);
    connection.send(request);
    return connection;
  }

  void open_sockets() {
    liveness_socket_ = connect_to_endpoint(front(), attach_);
    liveness_socket_->socket().watch_peer(setup().timeout);
    // Once MPI has seen its own socket close, the front's next read from a window would never return.
    if (is_over_mpi(attach_.transport)) liveness_socket_->socket().close_first_at_death();
    if (attach_.transport != Transport::tcp) return;
    ControlConnection messages =
        connect_to_endpoint(front(), OpenTcpStream{attach_.context, attach_.rank, false});
    ControlConnection payload =
        connect_to_endpoint(front(), OpenTcpStream{attach_.context, attach_.rank, true});
    remote_ = std::make_unique<TcpChannel>(std::move(messages.socket()), std::move(payload.socket()),
                                           staging_buffer(), &memory_.value().descriptor());
  }

  /// Collects the ranks' choices of front and transport. It is collective.
  AdmitRequest make_admit_request() {
    const std::size_t fronts = reply_.endpoints.fronts.size();
    std::vector<std::int64_t> counts(fronts + transport_names().size());
    counts[front_] = counts[fronts + static_cast<std::size_t>(attach_.transport)] = 1;
    counts = ranks_.sum(std::move(counts));
    AdmitRequest admit_request{reply_.context,
                               arguments_.name,
                               {counts.begin(), counts.begin() + std::ssize(reply_.endpoints.fronts)},
                               {},
                               ranks_.minimum({attach_.buffer_bytes}).front()};
    for (std::size_t i = fronts; i < counts.size(); ++i) {
      if (counts[i] > 0) admit_request.transports.push_back(static_cast<Transport>(i - fronts));
    }
    const auto uses = [&](Transport transport) {
      return std::ranges::count(admit_request.transports, transport) > 0;
    };
    // Another launch joins the daemon's MPI only if it must, because its death could then hang the daemon.
    if (std::ranges::any_of(admit_request.transports, is_over_mpi) ||
        (is_in_launch() && !uses(Transport::tcp)))
      admit_request.comm_setup = {is_in_launch() ? arguments_.launch->launch_comm.rank() : -1,
                                  uses(Transport::pull)};
    return admit_request;
  }

  FlowLimits request_admission(const AdmitRequest& admit_request) {
    const FrontAddress& lead = reply_.endpoints.fronts.front();
    if (is_in_launch()) return expect<AdmitReply>(ask_over_mpi(lead.launch_rank, admit_request)).flow_limits;
    return expect<AdmitReply>(
               lead_socket_.emplace(lead.control, reply_.token, now() + 10s).ask(admit_request, deadline()))
        .flow_limits;
  }

  void join(const CommSetup& comm_setup) {
    const ServiceEndpoints& endpoints = reply_.endpoints;
    intercomm_ = endpoints.mpi_port
                     ? mpi::connect(*endpoints.mpi_port, ranks_, 5s)
                     : mpi::connect_within_launch(arguments_.launch->launch_comm,
                                                  endpoints.fronts.front().launch_rank, ranks_);
    if (!comm_setup.has_windows) return;
    window_ = mpi::Window::join(intercomm_, false,
                                attach_.transport == Transport::pull ? std::optional(front_) : std::nullopt);
  }

  void open_channel() {
    if (attach_.transport == Transport::shm) {
      channel_ = std::make_unique<ShmChannel>(ShmChannel::End::client, memory_.value().bytes().data(),
                                              os::Doorbell::at(front_doorbell_.value().bytes().data()));
      return;
    }
    if (attach_.transport == Transport::push)
      remote_ =
          std::make_unique<PushChannel>(intercomm_, front_, staging_buffer(), attach_.has_progress_thread);
    if (attach_.transport == Transport::pull)
      remote_ = std::make_unique<pull::ClientEnd>(intercomm_, front_, window_.value(), staging_buffer());
    const bool has_thread = attach_.has_progress_thread || attach_.transport == Transport::tcp;
    channel_ = has_thread ? std::make_unique<ThreadedChannel>(std::move(remote_)) : std::move(remote_);
  }

  ConnectArguments arguments_;
  mpi::Communicator& ranks_;
  ConnectReply reply_;
  int front_ = 0;
  Attach attach_;
  /// Only rank 0 has it. It stays open, as a liveness socket to the lead.
  std::optional<ControlConnection> lead_socket_;
  std::optional<ControlConnection> liveness_socket_;

  std::optional<os::SharedMemory> front_doorbell_;
  std::optional<os::SharedMemory> memory_;
  mpi::Communicator intercomm_;
  std::optional<mpi::Window> window_;
  std::unique_ptr<Channel> remote_;  ///< It holds a remote channel until open_channel takes it over.
  std::unique_ptr<Channel> channel_;
};

}  // namespace

std::unique_ptr<Connection> connect_to_daemon(Connection::ConnectArguments arguments) {
  return std::make_unique<DaemonConnection>(std::move(arguments));
}

}  // namespace sluice::internal::client
