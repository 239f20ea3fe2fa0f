#pragma once

#include <deque>

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

struct MailboxMessage {
  int sender = 0;
  Bytes bytes;
};

/// Sends and receives whole messages of any size, in order, and never blocks.
class Mailbox {
 public:
  /// `communicator` must outlive the mailbox.
  Mailbox(const Communicator& communicator, Tag outgoing, Tag incoming)
      : communicator_(communicator), outgoing_(outgoing), incoming_(incoming) {}
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  void send(int rank, Bytes bytes);
  /// Moves the sends along, and tells whether all are done.
  bool flush();
  /// From `sender`, or from anyone.
  std::optional<MailboxMessage> receive(std::optional<int> sender = std::nullopt);
  [[nodiscard]] bool is_receiving() const { return arriving_.has_value(); }

  void flush_until(Time deadline, std::string_view activity);
  MailboxMessage await(int sender, Time deadline, std::string_view activity);

 private:
  struct Transfer {
    MailboxMessage message;
    Request request;
  };

  const Communicator& communicator_;
  Tag outgoing_;
  Tag incoming_;
  std::deque<Transfer> leaving_;
  std::optional<Transfer> arriving_;
};

}  // namespace sluice::internal::mpi
