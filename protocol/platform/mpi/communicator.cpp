#include "protocol/platform/mpi/communicator.hpp"

#include <algorithm>
#include <memory>

#include "protocol/platform/mpi/retry.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::mpi {
namespace {

/// Runs a collective on `buffer`. One that times out may still write there, so the buffer is then leaked.
template <class Buffer, class Collective>
Buffer run_on(Buffer buffer, const Collective& collective) {
  auto* lent = new Buffer(std::move(buffer));
  collective(*lent);
  return std::move(*std::unique_ptr<Buffer>(lent));
}

}  // namespace

Communicator::Communicator(MPI_Comm handle, Duration time_limit) : handle_(handle), time_limit_(time_limit) {
  check(MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
}

Communicator::Communicator(Communicator&& other) noexcept
    : handle_(other.release()), time_limit_(other.time_limit_), is_alive_(std::move(other.is_alive_)) {}

Communicator& Communicator::operator=(Communicator&& other) noexcept {
  std::swap(handle_, other.handle_);
  time_limit_ = other.time_limit_;
  is_alive_.swap(other.is_alive_);
  return *this;
}

Communicator::~Communicator() {
  if (handle_ != MPI_COMM_NULL && is_running()) MPI_Comm_free(&handle_);
}

Communicator Communicator::duplicate(MPI_Comm original, Duration time_limit, std::string_view who) {
  MPI_Comm copy = run_on(MPI_Comm{MPI_COMM_NULL}, [&](MPI_Comm& handle) {
    Request request;
    check(MPI_Comm_idup(original, &handle, request.slot()), "MPI_Comm_idup");
    request.wait(now() + time_limit, who);
  });
  return Communicator(copy, time_limit);
}

Communicator Communicator::split(int colour) const {
  MPI_Comm part = MPI_COMM_NULL;
  check(MPI_Comm_split(handle_, colour, rank(), &part), "MPI_Comm_split");
  return Communicator(part, time_limit_);
}

Communicator Communicator::split_by_node() const {
  MPI_Comm part = MPI_COMM_NULL;
  check(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &part),
        "MPI_Comm_split_type");
  return Communicator(part, time_limit_);
}

Communicator Communicator::subset(const std::vector<int>& ranks) const {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group some = MPI_GROUP_NULL;
  MPI_Comm part = MPI_COMM_NULL;
  check(MPI_Comm_group(handle_, &all), "MPI_Comm_group");
  check(MPI_Group_incl(all, as_count(ranks.size()), ranks.data(), &some), "MPI_Group_incl");
  const int status = MPI_Comm_create_group(handle_, some, static_cast<int>(Tag::subset), &part);
  MPI_Group_free(&some);
  MPI_Group_free(&all);
  check(status, "MPI_Comm_create_group");
  return Communicator(part, time_limit_);
}

Communicator Communicator::merge(bool comes_last) const {
  MPI_Comm both = MPI_COMM_NULL;
  check(MPI_Intercomm_merge(handle_, comes_last ? 1 : 0, &both), "MPI_Intercomm_merge");
  return Communicator(both, time_limit_);
}

int Communicator::rank() const {
  int rank = 0;
  check(MPI_Comm_rank(handle_, &rank), "MPI_Comm_rank");
  return rank;
}

int Communicator::size() const {
  int size = 0;
  check(MPI_Comm_size(handle_, &size), "MPI_Comm_size");
  return size;
}

void Communicator::finish(Request& request) const {
  request.wait(now() + time_limit_, "the other ranks in a collective call");
}

Request Communicator::start_barrier() const {
  Request request;
  check(MPI_Ibarrier(handle_, request.slot()), "MPI_Ibarrier");
  return request;
}

std::vector<std::int64_t> Communicator::reduce(std::vector<std::int64_t> values, MPI_Op operation) const {
  if (size() == 1) return values;
  return run_on(std::move(values), [&](std::vector<std::int64_t>& buffer) {
    Request request;
    check(MPI_Iallreduce(MPI_IN_PLACE, buffer.data(), as_count(buffer.size()), MPI_INT64_T, operation,
                         handle_, request.slot()),
          "MPI_Iallreduce");
    finish(request);
  });
}

std::vector<std::int64_t> Communicator::minimum(std::vector<std::int64_t> values) const {
  return reduce(std::move(values), MPI_MIN);
}

std::vector<std::int64_t> Communicator::sum(std::vector<std::int64_t> values) const {
  return reduce(std::move(values), MPI_SUM);
}

Bytes Communicator::broadcast(Bytes bytes, int root) const {
  bytes.resize(sum({rank() == root ? std::ssize(bytes) : 0}).front());
  return run_on(std::move(bytes), [&](Bytes& buffer) {
    Request request;
    check(MPI_Ibcast(buffer.data(), as_count(buffer.size()), MPI_BYTE, root, handle_, request.slot()),
          "MPI_Ibcast");
    finish(request);
  });
}

std::vector<Bytes> Communicator::gather_all(const Bytes& own) const {
  std::vector<std::int64_t> sizes(size());
  sizes[rank()] = std::ssize(own);
  sizes = sum(std::move(sizes));
  const std::int64_t stride = *std::ranges::max_element(sizes);
  Bytes table(stride * size());
  std::ranges::copy(own, table.begin() + stride * rank());
  table = run_on(std::move(table), [&](Bytes& buffer) {
    Request request;
    check(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, buffer.data(), as_count(stride), MPI_BYTE, handle_,
                         request.slot()),
          "MPI_Iallgather");
    finish(request);
  });
  std::vector<Bytes> all;
  for (int other = 0; other < size(); ++other) {
    const auto first = table.begin() + stride * other;
    all.emplace_back(first, first + sizes[other]);
  }
  return all;
}

std::vector<std::int64_t> Communicator::all_to_all(const std::vector<std::int64_t>& values,
                                                   const std::function<void()>& idle) const {
  const int count = as_count(values.size() / size());
  return run_on(std::pair(values, values),
                [&](auto& buffers) {
                  Request request;
                  check(MPI_Ialltoall(buffers.first.data(), count, MPI_INT64_T, buffers.second.data(), count,
                                      MPI_INT64_T, handle_, request.slot()),
                        "MPI_Ialltoall");
                  while (!request.test()) idle();
                })
      .second;
}

std::vector<Bytes> Communicator::exchange(std::vector<Bytes> parts, const std::vector<std::int64_t>& sizes,
                                          const std::function<void()>& idle) const {
  return run_on(std::pair(std::move(parts), std::vector<Bytes>(size())),
                [&](auto& buffers) {
                  auto& [sent, received] = buffers;
                  received[rank()].swap(sent[rank()]);
                  std::vector<Request> requests;
                  const auto in_pieces = [](std::span<std::byte> rest, const auto& start) {
                    for (std::size_t count = 0; !rest.empty(); rest = rest.subspan(count))
                      start(rest.first(count = std::min<std::size_t>(rest.size(), gib)));
                  };
                  for (int other = 0; other < size(); ++other) {
                    if (other == rank()) continue;
                    received[other].resize(sizes[other]);
                    in_pieces(received[other], [&](auto piece) {
                      requests.push_back(start_receive(piece, other, Tag::payload));
                    });
                    in_pieces(sent[other], [&](auto piece) {
                      requests.push_back(start_send(piece, other, Tag::payload));
                    });
                  }
                  for (Request& request : requests) {
                    while (!request.test()) idle();
                  }
                })
      .second;
}

std::optional<Failure> Communicator::first_failure(const std::optional<Failure>& own) const {
  const auto first = static_cast<int>(minimum({own ? rank() : size()}).front());
  if (first == size()) return std::nullopt;
  return decode<std::optional<Failure>>(broadcast(encode(own), first));
}

Request Communicator::start_send(std::span<const std::byte> bytes, int rank, Tag tag) const {
  Request request;
  const int count = as_count(bytes.size());
  const auto send = [&] {
    return MPI_Isend(bytes.data(), count, MPI_BYTE, rank, static_cast<int>(tag), handle_, request.slot());
  };
  check(is_alive_ ? retry_while([&] { return is_alive_(rank); }, send) : send(), "MPI_Isend");
  return request;
}

Request Communicator::start_receive(std::span<std::byte> bytes, int rank, Tag tag) const {
  Request request;
  check(MPI_Irecv(bytes.data(), as_count(bytes.size()), MPI_BYTE, rank, static_cast<int>(tag), handle_,
                  request.slot()),
        "MPI_Irecv");
  return request;
}

void Communicator::disconnect(bool is_within_launch) {
  MPI_Comm handle = release();
  // Open MPI's disconnect waits for every rank, also for one that a failed context has given up on.
  if (is_open_mpi && is_within_launch) return check(MPI_Comm_free(&handle), "MPI_Comm_free");
  check(MPI_Comm_disconnect(&handle), "MPI_Comm_disconnect");
}

}  // namespace sluice::internal::mpi
