#pragma once

#include "client/context/context.hpp"
#include "tests/simulation/disk.hpp"
#include "tests/simulation/shapes.hpp"

namespace sluice::internal::simulation {

/// One read in a model's program, and the values that it must return.
class RandomRead {
 public:
  /// Plans a read of `variable` from its own input file, whose values are those of variable number `index`.
  RandomRead(Random& random, const RandomVariable& variable, std::size_t index, std::string path, int ranks);

  /// Makes it read a committed frame of the model's own output instead.
  void read_back(const std::string& path, std::int64_t record);
  /// Creates the input file. A late file becomes visible only with `publish`.
  void create_input(Disk& disk) const;
  void publish(Disk& disk) const;

  [[nodiscard]] bool is_late() const { return kind_ == Kind::late; }
  [[nodiscard]] bool involves(int rank) const { return rank == only_rank_.value_or(rank); }
  [[nodiscard]] bool is_pending(int rank) const {
    return arrays_.contains(rank) && !arrays_.at(rank).is_claimed;
  }
  [[nodiscard]] bool have_others_claimed(int rank) const;

  /// These two start the read, and wait for it and check its values. Both throw if the whole context has
  /// failed.
  void start(client::Context& context, int rank, Id layout);
  void claim(client::Context& context, int rank, bool disk_can_fail);

 private:
  enum class Kind : std::uint8_t { plain, late, absent, wrong_count, own };
  struct Array {
    Bytes data;
    client::Ticket ticket = 0;
    bool is_claimed = false;
  };

  [[nodiscard]] Bytes expected(int rank) const;

  const RandomVariable& variable_;
  std::size_t index_;
  std::string path_;
  int ranks_;
  Kind kind_;
  std::int64_t record_;
  Type type_;
  std::vector<Selection> selections_;
  std::optional<int> only_rank_;
  std::map<int, Array> arrays_;
};

/// Whether the failure is one that ends the whole context.
bool is_context_failure(const std::optional<Failure>& failure);

}  // namespace sluice::internal::simulation
