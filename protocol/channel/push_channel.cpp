#include "protocol/channel/push_channel.hpp"

#include "protocol/os/doorbell.hpp"

namespace sluice::protocol {
namespace {

using mpi::Tag;

constexpr auto longest_sleep = std::chrono::milliseconds(10);

/// Whether any were done.
bool pop_done(std::deque<mpi::Request>& requests) {
  const std::size_t before = requests.size();
  while (!requests.empty() && requests.front().test()) requests.pop_front();
  return requests.size() < before;
}

}  // namespace

PushChannel::PushChannel(End end, const mpi::Communicator& communicator, int peer)
    : communicator_(communicator),
      peer_(peer),
      messages_(communicator, end == End::front ? Tag::reply : Tag::note,
                end == End::front ? Tag::note : Tag::reply),
      discarded_(communicator, Tag::payload, Tag::payload) {
  if (end == End::client_with_thread) thread_ = std::thread([this] { run_thread(); });
}

PushChannel::~PushChannel() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  work_.notify_one();
  thread_.join();
}

void PushChannel::send(Bytes message) {
  const std::scoped_lock lock(mutex_);
  messages_.send(peer_, std::move(message));
  last_movement_ = now();
  if (move_along().sending) work_.notify_one();
}

std::optional<Bytes> PushChannel::receive() {
  const std::scoped_lock lock(mutex_);
  auto letter = messages_.receive(peer_);
  if (!letter) return std::nullopt;
  return std::move(letter->bytes);
}

void PushChannel::offer(std::span<const std::byte> payload) {
  const std::scoped_lock lock(mutex_);
  offers_.push_back(communicator_.start_send(payload, peer_, Tag::payload));
}

void PushChannel::fetch(std::span<std::byte> room) {
  const std::scoped_lock lock(mutex_);
  fetches_.push_back(communicator_.start_receive(room, peer_, Tag::payload));
}

void PushChannel::discard_offers() {
  const std::scoped_lock lock(mutex_);
  while (discarded_.receive(peer_)) {
  }
}

Channel::Backlog PushChannel::progress() {
  const std::scoped_lock lock(mutex_);
  raise_if(thread_failure_);
  return move_along();
}

Channel::Backlog PushChannel::move_along() {
  const bool messages_left = !messages_.flush();
  if (pop_done(offers_)) last_movement_ = now();
  pop_done(fetches_);
  return {.sending = messages_left || !offers_.empty(), .fetching = std::ssize(fetches_)};
}

void PushChannel::sleep(Duration idle) { std::this_thread::sleep_for(os::backoff(idle, longest_sleep)); }

void PushChannel::run_thread() {
  std::unique_lock lock(mutex_);
  thread_failure_ = attempt([&] {
    while (!closing_) {
      if (move_along().sending) {
        // Over TCP each visit moves one socket buffer, so keep the visits frequent for a good while.
        work_.wait_for(lock, os::backoff((now() - last_movement_) / 16, longest_sleep));
      } else {
        work_.wait(lock);
      }
    }
  });
}

}  // namespace sluice::protocol
