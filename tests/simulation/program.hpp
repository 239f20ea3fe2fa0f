#pragma once

#include "client/context/context.hpp"

namespace sluice::simulation {
using namespace protocol;

/// What one context's ranks do, and what must then be true.
class Program {
 public:
  /// What happens to one rank, at some call.
  enum class Fate : std::uint8_t { none, dies, aborts, stalls };
  struct Hooks {
    std::function<void(Duration)> compute;
    std::function<void()> die;
  };

  Program(std::string name, int ranks) : name_(std::move(name)), ranks_(ranks) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] Fate fate() const { return fate_; }

  /// One rank's whole life after connecting.
  virtual void run(client::Context& context, int rank, const Hooks& hooks) = 0;
  /// After the daemon has ended. `was_stopped` excuses a context that failed with no fault of its own.
  virtual void verify(bool was_stopped) = 0;

 protected:
  /// Before each of a rank's calls.
  void meet_fate(client::Context& context, int rank, std::size_t call, const Hooks& hooks) const {
    const Fate fate = rank == fated_rank_ && call == fated_call_ ? fate_ : Fate::none;
    if (fate == Fate::dies) hooks.die();
    if (fate == Fate::aborts) context.abort("fate");
    if (fate == Fate::stalls) hooks.compute(std::chrono::seconds(90));
  }

  // NOLINTBEGIN(readability-identifier-naming)
  std::string name_;
  int ranks_;
  Fate fate_ = Fate::none;
  int fated_rank_ = 0;
  std::size_t fated_call_ = 0;
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace sluice::simulation
