#include "daemon/lead/input_search.hpp"

#include <algorithm>

#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {

void InputSearch::add(const Work& work, std::int32_t spread) {
  searches_[{work.participants, call_of<Read>(work.task)->id}] = {work.senders, spread};
}

void InputSearch::finish_job(const Work& work, JobDone done) {
  const Read& read = *call_of<Read>(work.task);
  Search& search = searches_.at({work.participants, read.id});
  const bool was_held = search.deadline.has_value();
  const auto notify_fronts = [&] {
    for (const Sender& sender : search.senders) {
      shared_.send_to_front(sender.front, ReadFound{work.participants.context, work.participants.rank,
                                                    read.id, done.read_result, work.crew, search.spread});
    }
  };
  if (std::optional<Failure>& absence = done.failure) {
    const Time time = shared_.clock();
    search.deadline = search.deadline.value_or(time + read.wait_for);
    if (time < search.deadline) {
      if (!was_held) notify_fronts();
      return hold(work, *search.deadline, time);
    }
    if (was_held) absence->message += ", after waiting " + format_duration(read.wait_for);
    done.read_result = {{}, *absence};
  }
  if (was_held) release(read.target.path);
  check(read, done.read_result.value());
  notify_fronts();
  searches_.erase({work.participants, read.id});
}

/// Turns the result into a failure if some rank's array does not fit it, and logs any failure.
void InputSearch::check(const Read& read, ReadLookup& found) {
  if (const auto* region = std::get_if<ReadRegion>(&found.result)) {
    const auto mismatch = attempt([&] {
      for (const ArraySize& size : read.array_sizes.value) region->check(size);
    });
    if (mismatch) found.result = *mismatch;
  }
  if (auto* failure = std::get_if<Failure>(&found.result)) {
    // Asking for a header is how a client learns whether a file is there, so that failure is no error.
    *failure = log_.report({failure->code, describe(read.target) + ": " + failure->message},
                           read.target.variable ? Severity::error : Severity::debug);
  }
}

void InputSearch::hold(const Work& work, Time deadline, Time time) {
  using namespace std::chrono_literals;
  Waiters& waiters = held_[call_of<Read>(work.task)->target.path];
  waiters.retries.emplace(deadline, Work{work.participants, work.task});
  // The pause grows with the number of awaited files, so the file system is asked at most 200 times a second.
  waiters.next_retry = time + std::max<Duration>(50ms, std::ssize(held_) * 5ms);
}

std::optional<Work> InputSearch::take_due(Time time) {
  for (auto& [path, waiters] : held_) {
    if (waiters.retries.empty() || waiters.next_retry == Time::max()) continue;
    if (std::min(waiters.next_retry, waiters.retries.begin()->first) > time) continue;
    waiters.next_retry = Time::max();
    return std::move(waiters.retries.extract(waiters.retries.begin()).mapped());
  }
  return std::nullopt;
}

/// One read has stopped waiting for this path, so the others may look for it at once.
void InputSearch::release(const std::string& path) {
  const auto found = held_.find(path);
  if (found == held_.end()) return;
  found->second.next_retry = {};
  if (found->second.retries.empty()) held_.erase(found);
}

std::vector<std::string> InputSearch::awaited_files() const {
  std::vector<std::string> paths;
  for (const auto& [path, waiters] : held_) paths.push_back(path);
  return paths;
}

}  // namespace sluice::internal::daemon
