#include "protocol/platform/mpi/mailbox.hpp"

#include <thread>

#include "protocol/base/limits.hpp"
#include "protocol/platform/os/doorbell.hpp"

namespace sluice::internal::mpi {
namespace {

template <class Condition>
void poll_until(Time deadline, std::string_view activity, const Condition& condition) {
  for (const Time start = now(); !condition();) {
    if (now() > deadline) throw Error(Code::timeout, "timed out waiting for ", activity);
    std::this_thread::sleep_for(os::backoff(now() - start, std::chrono::milliseconds(2)));
  }
}

}  // namespace

Mailbox::~Mailbox() {
  for (Transfer& transfer : leaving_) leak_buffer(std::move(transfer.message.bytes));
  if (arriving_) leak_buffer(std::move(arriving_->message.bytes));
}

void Mailbox::send(int rank, Bytes bytes) {
  Request request = communicator_.start_send(bytes, rank, outgoing_);
  leaving_.push_back({{rank, std::move(bytes)}, std::move(request)});
}

bool Mailbox::flush() {
  while (!leaving_.empty() && leaving_.front().request.test()) leaving_.pop_front();
  return leaving_.empty();
}

std::optional<MailboxMessage> Mailbox::receive(std::optional<int> sender) {
  if (!arriving_) {
    int found = 0;
    MPI_Message matched = MPI_MESSAGE_NULL;
    MPI_Status status;
    // A probe fails when any peer has died, not only the one probed. The liveness sockets show which one.
    const int outcome = MPI_Improbe(sender.value_or(MPI_ANY_SOURCE), static_cast<int>(incoming_),
                                    communicator_.handle(), &found, &matched, &status);
    if (outcome != MPI_SUCCESS || found == 0) return std::nullopt;
    int size_bytes = 0;
    check(MPI_Get_count(&status, MPI_BYTE, &size_bytes), "MPI_Get_count");
    if (size_bytes < 0 || size_bytes > limits::message_bytes)
      throw Error(Code::limit, "a message is over 1 GiB");
    arriving_ = Transfer{{status.MPI_SOURCE, Bytes(size_bytes)}, {}};
    check(MPI_Imrecv(arriving_->message.bytes.data(), size_bytes, MPI_BYTE, &matched,
                     arriving_->request.slot()),
          "MPI_Imrecv");
  }
  if (!arriving_->request.test()) return std::nullopt;
  MailboxMessage message = std::move(arriving_->message);
  arriving_.reset();
  return message;
}

void Mailbox::flush_until(Time deadline, std::string_view activity) {
  poll_until(deadline, activity, [&] { return flush(); });
}

MailboxMessage Mailbox::await(int sender, Time deadline, std::string_view activity) {
  MailboxMessage message;
  poll_until(deadline, activity, [&] {
    flush();
    auto arrived = receive(sender);
    if (arrived) message = std::move(*arrived);
    return arrived.has_value();
  });
  flush();
  return message;
}

}  // namespace sluice::internal::mpi
