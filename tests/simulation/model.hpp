#pragma once

#include "tests/simulation/program.hpp"
#include "tests/simulation/reading.hpp"

namespace sluice::internal::simulation {

/// A random program for one context. It knows what each rank does, and what the files must then hold.
class Model final : public Program {
 public:
  Model(Random& random, std::string name, Disk& disk);

  void run(client::Context& context, int rank, const Hooks& hooks) override;
  void verify(bool was_stopped) override;

 private:
  enum class Mistake : std::uint8_t { none, count, range, id };
  struct Frame {
    std::size_t collection = 0;
    std::string path;
    std::int64_t record = 0;
    std::vector<std::size_t> puts{};  ///< The variables of the collection that the frame puts.
    bool has_bad_put = false;
    /// The outcome on each rank that waited for the frame's ticket.
    std::map<int, std::optional<Failure>> outcomes{};
  };
  struct Call {
    enum class Kind : std::uint8_t { begin, put, commit, prefetch, publish };
    Kind kind = Kind::begin;
    std::size_t frame = 0;
    std::size_t variable = 0;
    Mistake mistake = Mistake::none;
    int erring_rank = 0;
    std::vector<std::vector<Selection>> parts{};  ///< A put's hyperslabs, which together cover the variable.
    std::size_t read = 0;
    /// This rank makes no further call until the others have their values.
    std::optional<int> lazy_rank{};
  };
  struct Rank;

  std::deque<Call> plan_collection(Random& random, std::size_t collection);
  void interleave(Random& random, std::vector<std::deque<Call>> plans);
  void plan_reads(Random& random);
  [[nodiscard]] bool involves(std::size_t collection, int rank) const {
    return rank == owners_[collection].value_or(rank);
  }
  void define(Rank& self);
  void put(Rank& self, const Call& call, const std::vector<Selection>& part);
  void prefetch(Rank& self, const Call& call, const Hooks& hooks);
  void claim_some(Rank& self);
  void await(Rank& self, std::size_t frame);
  void perform(Rank& self, const Hooks& hooks);
  [[nodiscard]] bool holds(const Frame& frame, std::size_t variable, bool has_values) const;
  [[nodiscard]] bool holds(const Frame& frame, bool has_values) const;
  void verify(const Frame& frame, bool has_failed) const;

  Disk& disk_;
  std::uint64_t seed_;
  std::deque<RandomLayout> layouts_;
  std::vector<std::vector<RandomVariable>> collections_;
  /// For each collection, its rank if it has the scope of one rank.
  std::vector<std::optional<int>> owners_;
  std::deque<RandomRead> reads_;
  std::vector<Frame> frames_;
  std::vector<Call> calls_;
  std::map<int, std::optional<Failure>> endings_;  ///< The result of disconnecting on each rank.
};

}  // namespace sluice::internal::simulation
