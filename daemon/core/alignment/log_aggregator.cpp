#include "daemon/core/alignment/log_aggregator.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr std::int64_t most_held_bytes = 256 * kib;

std::int64_t cost_of(const LogMessage& log_message) { return std::ssize(log_message.text) + 128; }

}  // namespace

void LogAggregator::add(LogRecord log_record, Time time) {
  Held* held = nullptr;
  if (const auto entry =
          incomplete_.extract({log_record.log_message.severity, log_record.log_message.text})) {
    held = entry.mapped();
    held->log_record.count += log_record.count;
    held->log_record.first_rank = std::min(held->log_record.first_rank, log_record.first_rank);
  } else {
    size_bytes_ += cost_of(log_record.log_message);
    held = held_.emplace_back(std::make_unique<Held>(Held{std::move(log_record)})).get();
  }
  const auto& [severity, text] = held->log_record.log_message;
  const bool is_complete = held->log_record.count >= senders_;
  held->due = is_complete ? time : time + time_limit_;
  if (!is_complete) incomplete_[{severity, text}] = held;
}

std::optional<LogRecord> LogAggregator::take_due(Time time) {
  if (held_.empty() || (held_.front()->due > time && size_bytes_ <= most_held_bytes)) return std::nullopt;
  const std::unique_ptr<Held> oldest = std::move(held_.front());
  held_.pop_front();
  const LogMessage& log_message = oldest->log_record.log_message;
  if (oldest->log_record.count < senders_) incomplete_.erase({log_message.severity, log_message.text});
  size_bytes_ -= cost_of(log_message);
  return std::move(oldest->log_record);
}

std::string describe(const LogRecord& log_record) {
  const std::string text = printable(log_record.log_message.text);
  return log_record.count == 1 ? cat("rank ", log_record.first_rank, ": ", text)
                               : cat(text, " (", log_record.count, " times)");
}

}  // namespace sluice::internal::daemon
