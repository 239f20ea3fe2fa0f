#pragma once

#include <deque>

#include "protocol/platform/mpi/communicator.hpp"

namespace sluice::internal::mpi {

struct MailboxMessage {
  int sender = 0;
  Bytes bytes;
};

/// Sends and receives whole messages of any size, in order. Only `flush_until` and `await` block.
class Mailbox {
 public:
  /// `communicator` must outlive the mailbox.
  Mailbox(const Communicator& communicator, Tag outgoing, Tag incoming)
      : communicator_(communicator), outgoing_(outgoing), incoming_(incoming) {}
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  void send(int rank, Bytes bytes);
  /// Advances the sends, and returns whether all have finished.
  bool flush();
  /// Returns the next complete message from `sender`, or from any rank if none is given.
  std::optional<MailboxMessage> receive(std::optional<int> sender = std::nullopt);
  [[nodiscard]] bool is_receiving() const { return arriving_.has_value(); }

  /// Waits until all sends have finished. Throws at the deadline.
  void flush_until(Time deadline, std::string_view activity);
  /// Waits for a message from `sender`. Throws at the deadline.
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
