#include "daemon/chorus.hpp"

namespace sluice::daemon {
namespace {

constexpr std::int64_t most_held_bytes = 256 * kib;

std::int64_t cost_of(const Remark& remark) { return std::ssize(remark.text) + 128; }

}  // namespace

void Chorus::hear(Refrain refrain, Time time) {
  Held* held = nullptr;
  if (const auto entry = incomplete_.extract({refrain.remark.severity, refrain.remark.text})) {
    held = entry.mapped();
    held->refrain.count += refrain.count;
    held->refrain.first_rank = std::min(held->refrain.first_rank, refrain.first_rank);
  } else {
    size_bytes_ += cost_of(refrain.remark);
    held = held_.emplace_back(std::make_unique<Held>(Held{std::move(refrain)})).get();
  }
  const auto& [severity, text] = held->refrain.remark;
  const bool is_complete = held->refrain.count >= voices_;
  held->due = is_complete ? time : time + patience_;
  if (!is_complete) incomplete_[{severity, text}] = held;
}

std::optional<Refrain> Chorus::take_due(Time time) {
  if (held_.empty() || (held_.front()->due > time && size_bytes_ <= most_held_bytes)) return std::nullopt;
  const std::unique_ptr<Held> oldest = std::move(held_.front());
  held_.pop_front();
  const Remark& remark = oldest->refrain.remark;
  if (oldest->refrain.count < voices_) incomplete_.erase({remark.severity, remark.text});
  size_bytes_ -= cost_of(remark);
  return std::move(oldest->refrain);
}

std::string describe(const Refrain& refrain) {
  const std::string text = printable(refrain.remark.text);
  return refrain.count == 1 ? cat("rank ", refrain.first_rank, ": ", text)
                            : cat(text, " (", refrain.count, " times)");
}

}  // namespace sluice::daemon
