#include "tests/simulation/reading.hpp"

#include <algorithm>
#include <cmath>

namespace sluice::internal::simulation {
namespace {

constexpr std::int64_t input_records = 3;
constexpr std::byte untouched{0x5a};

}  // namespace

bool is_context_failure(const std::optional<Failure>& failure) {
  return failure && (failure->code == Code::timeout || failure->code == Code::aborted ||
                     failure->code == Code::lost || failure->code == Code::stopped);
}

RandomRead::RandomRead(Random& random, const RandomVariable& variable, std::size_t index, std::string path,
                       int ranks)
    : variable_(variable),
      index_(index),
      path_(std::move(path)),
      ranks_(ranks),
      kind_(random.one_in(3) ? static_cast<Kind>(random.between(1, 3)) : Kind::plain),
      record_(variable.has_records ? random.between(0, input_records - 1) : all_records),
      type_(random.one_in(3) ? Type::f64 : variable.type) {
  if (random.one_in(3)) selections_ = variable.random_selection(random);
  if (random.one_in(4)) only_rank_ = static_cast<int>(random.between(0, ranks - 1));
}

void RandomRead::read_back(const std::string& path, std::int64_t record) {
  kind_ = Kind::own;
  path_ = path;
  record_ = record;
  type_ = variable_.type;
}

void RandomRead::create_input(Disk& disk) const {
  if (kind_ == Kind::absent || kind_ == Kind::own) return;
  Variable stored{variable_.name, variable_.type, variable_.shape};
  const Dimension time{"time", unlimited};
  if (variable_.has_records) stored.dimensions.insert(stored.dimensions.begin(), time);
  Disk::File& file = disk.create(path_, {.dimensions = {time}, .variables = {stored}});
  for (std::int64_t record = 0; record < (variable_.has_records ? input_records : 1); ++record) {
    Bytes& values = file.record_of(0, record);
    for (std::int64_t at = 0; at < std::ssize(variable_.is_held); ++at)
      store(stored.type, value_at(index_, record, at), &values[at * size_of(stored.type)]);
  }
  file.confirmed_records = input_records;
  file.is_published = !is_late();
}

void RandomRead::publish(Disk& disk) const {
  if (is_late()) disk.files.at(path_).is_published = true;
}

bool RandomRead::have_others_claimed(int rank) const {
  for (int other = 0; other < ranks_; ++other) {
    if (other != rank && involves(other) && (!arrays_.contains(other) || is_pending(other))) return false;
  }
  return true;
}

Bytes RandomRead::expected(int rank) const {
  const std::vector<std::int64_t> positions = variable_.positions_of(rank, true, selections_);
  const std::int64_t size = size_of(type_);
  Bytes values(positions.size() * size, untouched);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (positions[i] < 0) continue;
    store(type_, value_at(index_, std::max<std::int64_t>(record_, 0), positions[i]), &values[i * size]);
    if (kind_ != Kind::own || variable_.is_held[positions[i]]) continue;
    // Nobody wrote this cell, so it is missing.
    is_float(type_) ? store(type_, std::nan(""), &values[i * size])
                    : repeat(default_fill(type_), 1, &values[i * size]);
  }
  return values;
}

void RandomRead::start(client::Context& context, int rank, Id layout) {
  const bool errs = kind_ == Kind::wrong_count && rank == only_rank_.value_or(ranks_ - 1);
  const std::int64_t count = std::ssize(variable_.positions_of(rank, true, selections_)) + (errs ? 1 : 0);
  Array array{Bytes(count * size_of(type_), untouched)};
  const client::ReadOptions options{.decoding = {type_},
                                    .wait_for = std::chrono::seconds(is_late() ? 200 : 0),
                                    .scope = only_rank_ ? Scope::rank : Scope::context};
  std::byte* const data = array.data.data();
  // The array must outlive the call even if that fails.
  Array& kept = arrays_[rank] = std::move(array);
  kept.is_claimed = true;
  kept.ticket =
      context.prefetch({path_, variable_.name, record_, selections_}, options, {layout, data, count});
  kept.is_claimed = false;
}

void RandomRead::claim(client::Context& context, int rank, bool disk_can_fail) {
  Array& array = arrays_.at(rank);
  const auto failure = attempt([&] { context.wait(array.ticket); });
  array.is_claimed = true;
  if (is_context_failure(failure)) throw Error(*failure);
  const bool must_fail = kind_ == Kind::absent || kind_ == Kind::wrong_count;
  expect_that(failure || !must_fail, "a bad read of ", path_, " succeeded");
  expect_that(!failure || must_fail || disk_can_fail,
              "a good read failed: ", failure.value_or(Failure{}).message);
  expect_that(failure || array.data == expected(rank), "rank ", rank, " read wrong values from ", path_);
}

}  // namespace sluice::internal::simulation
