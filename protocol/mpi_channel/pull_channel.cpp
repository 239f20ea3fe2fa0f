#include "protocol/mpi_channel/pull_channel.hpp"

#include <thread>
#include <utility>

#include "protocol/base/limits.hpp"
#include "protocol/platform/os/doorbell.hpp"
#include "protocol/wire/codec.hpp"

namespace sluice::internal::pull {
namespace {

using namespace std::chrono_literals;
using mpi::Tag;
using mpi::Window;

/// The client's first message, which tells the front where to read.
struct Opening {
  std::int32_t rank = 0;  ///< The client's rank in the window.
  std::int64_t staging_address = 0;
  std::int64_t outbox_address = 0;
};
struct EndMarker {
  std::int64_t next_outbox_address = 0;
};
/// An entry of an outbox: a message, a payload offered in the staging buffer, or the end marker.
using Entry = std::variant<Bytes, Extent, EndMarker>;

constexpr std::int64_t word_bytes = sizeof(std::int64_t);
constexpr std::int64_t end_marker_bytes = 1 + sizeof(EndMarker);
constexpr std::int64_t usual_outbox_bytes = 64 * kib;
/// The staging buffer is attached to the window only as far as it is used, because a network may pin attached
/// memory. The attached regions end at this size times a power of two, and no get crosses a multiple of this
/// size.
constexpr std::int64_t get_bytes = mib;

}  // namespace

ClientEnd::ClientEnd(const mpi::Communicator& intercomm, int front, const Window& window,
                     std::span<std::byte> staging)
    : window_(window),
      front_(front),
      staging_(staging),
      replies_(intercomm, front, staging),
      handshake_(intercomm, Tag::opening, Tag::receipt),
      outboxes_{Bytes(usual_outbox_bytes), Bytes(usual_outbox_bytes)} {
  for (Bytes& each : outboxes_) window.attach(each);
  window.publish(Window::address_of(outbox().data()), 0);
  handshake_.send(front, encode(Opening{window.rank(), Window::address_of(staging.data()),
                                        Window::address_of(outbox().data())}));
}

ClientEnd::~ClientEnd() {
  if (window_.is_closed()) return;
  for (Bytes& each : outboxes_) mpi::leak_buffer(std::move(each));
}

void ClientEnd::send(Bytes message) {
  unsent_.push_back(encode(Entry{std::move(message)}));
  ++entries_;
  write_unsent();
}

void ClientEnd::offer(std::span<const std::byte> payload) {
  const Extent extent{payload.data() - staging_.data(), std::ssize(payload)};
  while (attached_bytes_ < extent.end()) {
    const std::int64_t size_bytes =
        std::min(std::max(attached_bytes_, get_bytes), std::ssize(staging_) - attached_bytes_);
    window_.attach(staging_.subspan(attached_bytes_, size_bytes));
    attached_bytes_ += size_bytes;
  }
  unsent_.push_back(encode(Entry{extent}));
  ++entries_;
}

/// Ends the current outbox and continues in the other. Returns false if the front is still reading the other.
bool ClientEnd::switch_outbox(std::int64_t entry_bytes) {
  if (receipt_.outboxes < ended_outboxes_) return false;
  Bytes& next = outboxes_.at((ended_outboxes_ + 1) % 2);
  const std::int64_t size_bytes = std::max(usual_outbox_bytes, word_bytes + entry_bytes + end_marker_bytes);
  if (std::ssize(next) != size_bytes) {
    window_.detach(next);
    next = Bytes(size_bytes);
    window_.attach(next);
  }
  window_.publish(Window::address_of(next.data()), 0);
  std::ranges::copy(encode(Entry{EndMarker{Window::address_of(next.data())}}),
                    outbox().begin() + word_bytes + used_bytes_);
  window_.publish(Window::address_of(outbox().data()), used_bytes_ + end_marker_bytes);
  ++ended_outboxes_;
  used_bytes_ = 0;
  return true;
}

void ClientEnd::write_unsent() {
  const std::size_t before = unsent_.size();
  for (; !unsent_.empty(); unsent_.pop_front()) {
    const Bytes& entry = unsent_.front();
    const bool fits = word_bytes + used_bytes_ + std::ssize(entry) + end_marker_bytes <= std::ssize(outbox());
    if (!fits && !switch_outbox(std::ssize(entry))) break;
    std::ranges::copy(entry, outbox().begin() + word_bytes + used_bytes_);
    used_bytes_ += std::ssize(entry);
  }
  if (unsent_.size() == before) return;
  window_.publish(Window::address_of(outbox().data()), used_bytes_);
  last_movement_ = now();
}

Channel::Backlog ClientEnd::progress() {
  handshake_.flush();
  Backlog backlog = replies_.progress();
  // Without RDMA, these calls are also what lets MPI answer the front's gets, a fragment at a time.
  for (int polls = receipt_.entries < entries_ ? 16 : 1; polls > 0; --polls) {
    while (const auto message = handshake_.receive(front_)) {
      receipt_ = decode<Receipt>(message->bytes);
      backlog.has_moved = true;
      last_movement_ = now();
    }
  }
  write_unsent();
  backlog.needs_polling = !unsent_.empty();
  backlog.sending = receipt_.entries < entries_;
  return backlog;
}

void ClientEnd::sleep(Duration idle) {
  if (receipt_.entries == entries_) return replies_.sleep(idle);
  std::this_thread::sleep_for(transfer_backoff(now() - last_movement_));
}

FrontEnd::FrontEnd(const mpi::Communicator& intercomm, int client, const Window& window,
                   std::function<bool()> is_alive)
    : window_(window),
      client_(client),
      is_alive_(std::move(is_alive)),
      replies_(intercomm, client),
      handshake_(intercomm, Tag::receipt, Tag::opening) {}

FrontEnd::~FrontEnd() {
  if (stage_ == Stage::polling || stage_ == Stage::getting) {
    mpi::leak_buffer(std::move(fetched_));
    [[maybe_unused]] const std::int64_t* const kept = fill_level_.release();
  }
}

void FrontEnd::unpack() {
  taken_bytes_ += std::ssize(fetched_);
  for (Decoder decoder(fetched_); !decoder.is_done();) {
    std::visit(Overloaded{[&](Bytes&& message) {
                            messages_.push_back(std::move(message));
                            ++receipt_.entries;
                          },
                          [&](const Extent& offer) { offers_.push_back(offer); },
                          [&](const EndMarker& marker) {
                            outbox_address_ = marker.next_outbox_address;
                            taken_bytes_ = 0;
                            ++receipt_.outboxes;
                          }},
               decoder.next<Entry>());
  }
  fetched_ = {};
  needs_receipt_ = true;
}

/// Moves on to the next stage if possible, and returns whether it did.
bool FrontEnd::advance() {
  if (stage_ == Stage::unopened) {
    const auto message = handshake_.receive(client_);
    if (!message) return false;
    const auto opening = decode<Opening>(message->bytes);
    target_ = opening.rank;
    staging_address_ = opening.staging_address;
    outbox_address_ = opening.outbox_address;
    last_progress_ = now();
    stage_ = Stage::idle;
  } else if (stage_ == Stage::idle) {
    if (now() < next_poll_ || !is_alive_()) return false;
    request_ = window_.start_load(target_, outbox_address_, *fill_level_);
    stage_ = Stage::polling;
  } else if (!request_.test()) {
    return false;
  } else if (stage_ == Stage::getting) {
    stage_ = Stage::idle;
    last_progress_ = now();
    unpack();
  } else if (*fill_level_ == taken_bytes_) {
    stage_ = Stage::idle;
    next_poll_ = now() + os::backoff(now() - last_progress_, 10ms);
  } else {
    if (!is_alive_()) return false;
    if (*fill_level_ < taken_bytes_ || *fill_level_ > limits::message_bytes)
      throw Error(Code::invalid, "the messages in a client's window are malformed");
    fetched_.resize(*fill_level_ - taken_bytes_);
    request_ = window_.start_get(target_, outbox_address_ + word_bytes + taken_bytes_, fetched_);
    stage_ = Stage::getting;
  }
  return true;
}

/// It polls only when it has no message to return, so no poll is pending after the client's last message has
/// been received.
std::optional<Bytes> FrontEnd::receive() {
  while (messages_.empty() && advance()) {
  }
  send_receipt();
  if (messages_.empty()) return std::nullopt;
  std::optional<Bytes> message = std::move(messages_.front());
  messages_.pop_front();
  return message;
}

void FrontEnd::fetch(std::span<std::byte> buffer) {
  if (offers_.empty() || offers_.front().size != std::ssize(buffer))
    throw Error(Code::invalid, "a client broke the protocol: its payload is not on offer");
  const Extent offer = offers_.front();
  offers_.pop_front();
  for (std::int64_t at = offer.offset; at < offer.end();) {
    const std::int64_t end = std::min(offer.end(), round_up(at + 1, get_bytes));
    fetches_.push_back(
        {window_.start_get(target_, staging_address_ + at, buffer.subspan(at - offer.offset, end - at)),
         end == offer.end()});
    at = end;
  }
}

void FrontEnd::discard_offers() {
  receipt_.entries += std::ssize(offers_);
  needs_receipt_ = needs_receipt_ || !offers_.empty();
  offers_.clear();
}

void FrontEnd::send_receipt() {
  if (std::exchange(needs_receipt_, false) && is_alive_()) handshake_.send(client_, encode(receipt_));
}

Channel::Backlog FrontEnd::progress() {
  Backlog backlog = replies_.progress();
  for (int tests = 0; tests < 64 && !fetches_.empty(); ++tests) {
    if (!fetches_.front().request.test()) continue;
    receipt_.entries += fetches_.front().ends_offer ? 1 : 0;
    fetches_.pop_front();
    backlog.has_moved = true;
    needs_receipt_ = true;  // A receipt for each part shows the client that it is worth staying in MPI.
  }
  send_receipt();
  handshake_.flush();
  backlog.fetching = std::ssize(fetches_);
  return backlog;
}

}  // namespace sluice::internal::pull
