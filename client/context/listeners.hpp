#pragma once

#include "client/context/tickets.hpp"
#include "protocol/wire/messages.hpp"

/// The interfaces through which a Pipeline passes on the replies that arrive outside the order of requests.
namespace sluice::internal::client {

/// The reads that are under way. They take staging space too, and every wait keeps them moving.
class ReadListener {
 public:
  ReadListener() = default;
  ReadListener(const ReadListener&) = delete;
  ReadListener& operator=(const ReadListener&) = delete;
  virtual ~ReadListener() = default;

  /// Only queues the reply.
  virtual void take(ReadReply reply) = 0;
  /// Copies what has arrived into the model's arrays, which frees buffers and completes tickets.
  virtual void deliver() = 0;
  /// Offers the daemon as many read buffers as there is space for. The read of the `awaited` ticket comes
  /// first.
  virtual void offer_buffers(std::optional<Ticket> awaited) = 0;
  /// Whether any read buffer will be freed even if none of the files that reads are waiting for appears.
  [[nodiscard]] virtual bool has_buffers_due() const = 0;
  /// Whether the ticket's read is waiting for its file, as it was asked to.
  [[nodiscard]] virtual bool is_held(Ticket ticket) const = 0;
};

/// Takes the coordinator's replies to control requests.
class ControlListener {
 public:
  ControlListener() = default;
  ControlListener(const ControlListener&) = delete;
  ControlListener& operator=(const ControlListener&) = delete;
  virtual ~ControlListener() = default;

  virtual void take(ControlReply reply) = 0;
  /// Whether the coordinator has a deadline of its own for this ticket, which has not passed yet.
  [[nodiscard]] virtual bool is_held(Ticket ticket) const = 0;
  /// The number of the ticket's control request, or 0 if it has none.
  [[nodiscard]] virtual std::int64_t number_of(Ticket ticket) const = 0;
};

}  // namespace sluice::internal::client
