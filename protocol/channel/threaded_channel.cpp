#include "protocol/channel/threaded_channel.hpp"

#include <pthread.h>

#include <utility>

#include "protocol/platform/os/signals.hpp"

namespace sluice::internal {

ThreadedChannel::ThreadedChannel(std::unique_ptr<Channel> inner)
    : inner_(std::move(inner)), thread_([this] { run(); }) {}

ThreadedChannel::~ThreadedChannel() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  for_thread_.notify_one();
  thread_.join();
}

void ThreadedChannel::offer(std::span<const std::byte> payload) {
  const std::scoped_lock lock(mutex_);
  outgoing_.emplace_back(payload);
}

void ThreadedChannel::send(Bytes message) {
  const std::scoped_lock lock(mutex_);
  outgoing_.emplace_back(std::move(message));
  // While deliveries are expected, the thread may be in a long sleep and not just between two parts of a
  // transfer, so it must be woken.
  if (!std::exchange(is_driving_, true) || expects_deliveries_) for_thread_.notify_one();
}

void ThreadedChannel::expect_deliveries(bool expects) {
  const std::scoped_lock lock(mutex_);
  expects_deliveries_ = expects;
  if (expects && !std::exchange(is_driving_, true)) for_thread_.notify_one();
}

std::optional<Bytes> ThreadedChannel::receive() {
  const std::scoped_lock lock(mutex_);
  if (received_.empty()) return is_driving_ ? std::nullopt : inner_->receive();
  std::optional<Bytes> message = std::move(received_.front());
  received_.pop_front();
  return message;
}

Channel::Backlog ThreadedChannel::progress() {
  const std::scoped_lock lock(mutex_);
  raise_if(failure_);
  return {.sending = is_driving_};
}

void ThreadedChannel::sleep(Duration idle) {
  std::unique_lock lock(mutex_);
  if (is_driving_) {
    for_model_.wait_for(lock, std::chrono::milliseconds(50),
                        [this] { return !is_driving_ || !received_.empty() || failure_; });
  } else if (received_.empty()) {
    inner_->sleep(idle);
  }
}

Channel::Backlog ThreadedChannel::drive(std::deque<Outgoing> outgoing, std::deque<Bytes>& received) {
  for (Outgoing& each : outgoing) {
    std::visit(Overloaded{[&](Bytes& message) { inner_->send(std::move(message)); },
                          [&](std::span<const std::byte> payload) { inner_->offer(payload); }},
               each);
  }
  while (auto message = inner_->receive()) received.push_back(std::move(*message));
  return inner_->progress();
}

void ThreadedChannel::run() {
  os::block_signals_in_this_thread();  // A broken connection then only fails a call.
  // Waking up must not push the model off its core.
  const sched_param no_priority{};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);
  std::unique_lock lock(mutex_);
  Time last_movement = now();
  while (!failure_) {
    for_thread_.wait(lock, [this] { return is_driving_ || is_closing_; });
    if (is_closing_) return;
    std::deque<Outgoing> outgoing = std::exchange(outgoing_, {});
    if (!outgoing.empty()) last_movement = now();
    std::deque<Bytes> received;
    Backlog backlog;
    lock.unlock();
    const auto failure = attempt([&] { backlog = drive(std::move(outgoing), received); });
    lock.lock();
    failure_ = failure;
    for (Bytes& message : received) received_.push_back(std::move(message));
    is_driving_ =
        backlog.sending || backlog.fetching > 0 || expects_deliveries_ || !outgoing_.empty() || failure_;
    if (!received_.empty() || !is_driving_ || failure_) for_model_.notify_one();
    if (backlog.has_moved || !received.empty()) last_movement = now();
    if (is_driving_ && !backlog.has_moved)
      for_thread_.wait_for(lock, transfer_backoff(now() - last_movement));
  }
}

}  // namespace sluice::internal
