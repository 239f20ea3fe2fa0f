#include "daemon/core/alignment/log_aggregator.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr std::int64_t most_held_bytes = 256 * kib;

std::int64_t cost_of(const LogMessage& message) { return std::ssize(message.text) + 128; }

}  // namespace

void LogAggregator::add(LogRecord record, Time time) {
  Held* held = nullptr;
  if (const auto entry = incomplete_.extract({record.message.severity, record.message.text})) {
    held = entry.mapped();
    held->record.count += record.count;
    held->record.first_rank = std::min(held->record.first_rank, record.first_rank);
  } else {
    size_bytes_ += cost_of(record.message);
    held = held_.emplace_back(std::make_unique<Held>(Held{std::move(record)})).get();
  }
  const auto& [severity, text] = held->record.message;
  const bool is_complete = held->record.count >= senders_;
  held->due = is_complete ? time : time + time_limit_;
  if (!is_complete) incomplete_[{severity, text}] = held;
}

std::optional<LogRecord> LogAggregator::take_due(Time time) {
  if (held_.empty() || (held_.front()->due > time && size_bytes_ <= most_held_bytes)) return std::nullopt;
  const std::unique_ptr<Held> oldest = std::move(held_.front());
  held_.pop_front();
  const LogMessage& message = oldest->record.message;
  if (oldest->record.count < senders_) incomplete_.erase({message.severity, message.text});
  size_bytes_ -= cost_of(message);
  return std::move(oldest->record);
}

std::string describe(const LogRecord& record) {
  const std::string text = printable(record.message.text);
  return record.count == 1 ? cat("rank ", record.first_rank, ": ", text)
                           : cat(text, " (", record.count, " times)");
}

}  // namespace sluice::internal::daemon
