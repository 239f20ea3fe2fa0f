#include "tests/simulation/model.hpp"

#include <algorithm>
#include <cstring>
#include <set>

namespace sluice::internal::simulation {

using namespace std::chrono_literals;

struct Model::Rank {
  client::Context& context;
  int rank;
  Random random;
  std::vector<Id> collections{};
  std::vector<std::vector<Id>> variables{};
  std::vector<std::vector<Id>> layouts{};
  std::map<std::size_t, client::Ticket> tickets{};
  std::set<std::size_t> claimable{};  ///< The reads whose files exist, or never will.

  template <class Action>
  auto call(const Action& action) {
    const client::Context::Entry entry(context, "call");
    return action();
  }
};

Model::Model(Random& random, std::string name, Disk& disk)
    : Program(std::move(name), static_cast<int>(random.between(1, 5))),
      disk_(disk),
      seed_(random.between(0, 1 << 30)) {
  for (std::int64_t i = random.between(1, 2); i > 0; --i)
    layouts_.emplace_back(random, ranks_, cat('d', i, '_'));
  std::vector<std::deque<Call>> plans;
  for (std::int64_t i = random.between(1, 3); i > 0; --i) {
    auto& variables = collections_.emplace_back();
    owners_.push_back(random.one_in(4) ? std::optional(static_cast<int>(random.between(0, ranks_ - 1)))
                                       : std::nullopt);
    for (std::int64_t v = random.between(1, 5); v > 0; --v) {
      const RandomLayout* layout =
          random.one_in(6) ? nullptr : &layouts_[random.between(0, std::ssize(layouts_) - 1)];
      variables.emplace_back(random, cat('v', v), layout, ranks_, owners_.back());
    }
    variables.front().has_records = true;
    plans.push_back(plan_collection(random, collections_.size() - 1));
  }
  interleave(random, std::move(plans));
  plan_reads(random);
  if (!random.one_in(4)) return;
  failure_plan_ = static_cast<FailurePlan>(random.between(1, 3));
  failing_rank_ = static_cast<int>(random.between(0, ranks_ - 1));
  failing_call_ = random.between(0, std::ssize(calls_) - 1);
}

std::deque<Model::Call> Model::plan_collection(Random& random, std::size_t collection) {
  std::deque<Call> plan;
  Frame frame{collection};
  for (std::int64_t left = random.between(1, 4); left > 0; --left) {
    const bool is_new_file = frame.path.empty() || random.one_in(4);
    if (is_new_file) frame.path = cat('/', name_, '/', frames_.size());
    frame.record = (is_new_file ? 0 : frame.record + 1) + (random.one_in(8) ? 2 : 0);
    frame.puts.clear();
    for (std::size_t v = 0; v < collections_[collection].size(); ++v) {
      const RandomVariable& variable = collections_[collection][v];
      const bool is_remembered = !variable.has_records && variable.layout == nullptr;
      if (is_remembered ? plan.empty() : (variable.has_records || is_new_file) && !random.one_in(6))
        frame.puts.push_back(v);
    }
    random.shuffle(frame.puts);
    plan.push_back({Call::Kind::begin, frames_.size()});
    for (const std::size_t v : frame.puts) {
      Call& put = plan.emplace_back(Call{Call::Kind::put, frames_.size(), v});
      const RandomVariable& variable = collections_[collection][v];
      put.erring_rank = owners_[collection].value_or(static_cast<int>(random.between(0, ranks_ - 1)));
      put.parts = {{}};
      if (const auto part = variable.random_selection(random); !part.empty() && random.one_in(4)) {
        // The two hyperslabs overlap.
        const std::int64_t length =
            std::ranges::find(variable.shape, part[0].dimension, &Dimension::name)->length;
        put.parts = {{{part[0].dimension, part[0].start, length - part[0].start}},
                     {{part[0].dimension, 0, part[0].start + 1}}};
        continue;
      }
      if (!variable.has_records || !random.one_in(15)) continue;
      const bool holds_any = std::ranges::any_of(variable.positions_of(put.erring_rank, false),
                                                 [](std::int64_t at) { return at >= 0; });
      put.mistake = holds_any ? static_cast<Mistake>(random.between(1, 3)) : Mistake::id;
      if (put.mistake == Mistake::range && variable.type == Type::f64) put.mistake = Mistake::count;
    }
    plan.push_back({Call::Kind::commit, frames_.size()});
    frames_.push_back(frame);
  }
  return plan;
}

void Model::interleave(Random& random, std::vector<std::deque<Call>> plans) {
  std::set<std::size_t> open;
  while (!plans.empty()) {
    const auto plan = plans.begin() + random.between(0, std::ssize(plans) - 1);
    const Call& call = calls_.emplace_back(plan->front());
    if (call.kind == Call::Kind::begin) open.insert(call.frame);
    if (call.kind == Call::Kind::commit) open.erase(call.frame);
    for (const std::size_t frame : open) {
      if ((call.mistake == Mistake::id && involves(frames_[frame].collection, call.erring_rank)) ||
          (call.mistake != Mistake::none && frame == call.frame))
        frames_[frame].has_bad_put = true;
    }
    plan->pop_front();
    if (plan->empty()) plans.erase(plan);
  }
}

void Model::plan_reads(Random& random) {
  for (std::int64_t left = random.between(0, 5); left > 0; --left) {
    const auto at = calls_.begin() + random.between(0, std::ssize(calls_) - 1);
    const Frame& frame = frames_[at->frame];
    const bool reads_own = at->kind == Call::Kind::commit && !frame.has_bad_put && !frame.puts.empty() &&
                           !owners_[frame.collection] && !disk_.can_fail() &&
                           collections_[frame.collection][frame.puts[0]].has_records;
    const std::size_t index =
        reads_own ? frame.puts[0] : random.between(0, std::ssize(collections_[frame.collection]) - 1);
    Call call{.kind = Call::Kind::prefetch, .frame = at->frame, .variable = index, .read = reads_.size()};
    RandomRead& read = reads_.emplace_back(random, collections_[frame.collection][index], index,
                                           cat('/', name_, "/input", reads_.size()), ranks_);
    if (reads_own) read.read_back(frame.path, frame.record);
    read.create_input(disk_);
    if (!read.is_late() && random.one_in(4)) call.lazy_rank = static_cast<int>(random.between(0, ranks_ - 1));
    const auto made = calls_.insert(at + 1, call);
    call.kind = Call::Kind::publish;
    if (read.is_late()) calls_.insert(made + random.between(1, calls_.end() - made), call);
  }
}

void Model::define(Rank& self) {
  client::Context& context = self.context;
  std::map<const RandomLayout*, Id> layouts{{nullptr, no_layout}};
  for (const RandomLayout& layout : layouts_)
    layouts[&layout] = context.define_layout([&] { return layout.make(self.rank); });
  for (const auto& variables : collections_) {
    const std::size_t index = self.collections.size();
    const bool is_ours = involves(index, self.rank);
    const Id collection = self.collections.emplace_back(
        is_ours ? context.define_collection(cat('c', index),
                                            FileOverrides{seed_ % 4 == 0 ? Format::netcdf4 : Format::cdf5},
                                            owners_[index] ? Scope::rank : Scope::context)
                : 0);
    self.variables.emplace_back();
    self.layouts.emplace_back();
    for (const RandomVariable& variable : variables) {
      Id layout = layouts[variable.layout];
      if (!variable.views.empty()) layout = context.define_view(layout, variable.views[self.rank]);
      self.layouts.back().push_back(layout);
      if (!is_ours) continue;
      for (const Dimension& dimension : variable.own_dimensions)
        context.define_dimension(collection, dimension);
      self.variables.back().push_back(context.define_variable(collection, variable.name, variable.type,
                                                              variable.dimension_names(), layout));
    }
  }
}

void Model::put(Rank& self, const Call& call, const std::vector<Selection>& part) {
  const Frame& frame = frames_[call.frame];
  const RandomVariable& variable = collections_[frame.collection][call.variable];
  const std::vector<std::int64_t> positions = variable.positions_of(self.rank, false, part);
  const Mistake mistake = call.erring_rank == self.rank ? call.mistake : Mistake::none;
  const Id id = mistake == Mistake::id ? 9999 : self.variables[frame.collection][call.variable];
  const Type type = mistake == Mistake::range || self.random.one_in(3) ? Type::f64 : variable.type;
  Bytes data(positions.size() * size_of(type), std::byte{0x7f});  // As a double, that is out of range.
  const auto last_held =
      std::ranges::find_if(positions.rbegin(), positions.rend(), [](std::int64_t at) { return at >= 0; });
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (positions[i] < 0 || (mistake == Mistake::range && &positions[i] == &*last_held)) continue;
    store(type, value_at(call.variable, variable.has_records ? frame.record : 0, positions[i]),
          &data[i * size_of(type)]);
  }
  const std::int64_t count = std::ssize(positions) + (mistake == Mistake::count ? 1 : 0);
  const auto failure = attempt([&] {
    if (!part.empty()) {
      return self.call([&] {
        self.context.put_hyperslab(id, [&] { return part; }, static_cast<int>(type), data.data(),
                                   {&count, 1});
      });
    }
    if (type != variable.type || std::ssize(data) > 2 * kib || self.random.one_in(2)) {
      return self.call([&] { self.context.put(id, static_cast<int>(type), data.data(), count); });
    }
    void* room = self.call([&] { return self.context.reserve(id, count); });
    std::ranges::copy(data, static_cast<std::byte*>(room));
  });
  if (is_context_failure(failure)) throw Error(*failure);
  expect_that(!failure || mistake != Mistake::none,
              "a good put failed: ", failure.value_or(Failure{}).message);
  expect_that(failure || mistake == Mistake::none || mistake == Mistake::range, "a bad put succeeded");
}

void Model::prefetch(Rank& self, const Call& call, const Hooks& hooks) {
  RandomRead& read = reads_[call.read];
  if (!read.involves(self.rank)) return;
  self.call([&] {
    read.start(self.context, self.rank, self.layouts[frames_[call.frame].collection][call.variable]);
  });
  if (!read.is_late()) self.claimable.insert(call.read);
  if (!call.lazy_rank || failure_plan_ != FailurePlan::none) return;
  if (self.rank != call.lazy_rank)
    return self.call([&] { read.claim(self.context, self.rank, disk_.can_fail()); });
  for (Duration pause = 1ms; pause < 60s && !read.have_others_claimed(self.rank); pause *= 2)
    hooks.compute(pause);
}

/// Waits for some of the reads. Each rank does so at its own times, and may never wait for a read.
void Model::claim_some(Rank& self) {
  for (const std::size_t index : self.claimable) {
    if (reads_[index].is_pending(self.rank) && self.random.one_in(3))
      self.call([&] { reads_[index].claim(self.context, self.rank, disk_.can_fail()); });
  }
}

void Model::await(Rank& self, std::size_t index) {
  Frame& frame = frames_[index];
  const auto failure = attempt([&] { self.call([&] { self.context.wait(self.tickets.at(index)); }); });
  frame.outcomes[self.rank] = failure;
  if (failure) return;
  const auto file = disk_.files.find(frame.path);
  expect_that(
      file != disk_.files.end() && file->second.confirmed_records > frame.record && holds(frame, true),
      "the ticket for record ", frame.record, " of ", frame.path, " lies");
}

void Model::perform(Rank& self, const Hooks& hooks) {
  client::Context& context = self.context;
  context.open_context();
  define(self);
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    if (self.random.one_in(3)) hooks.compute(std::chrono::microseconds(self.random.between(0, 2000)));
    if (self.rank == failing_rank_ && i == failing_call_)
      self.call([&] { inject_failure(context, self.rank, i, hooks); });
    const Call& call = calls_[i];
    const Frame& frame = frames_[call.frame];
    const Id collection = self.collections[frame.collection];
    claim_some(self);
    if (call.kind == Call::Kind::prefetch) prefetch(self, call, hooks);
    if (call.kind == Call::Kind::publish) {
      reads_[call.read].publish(disk_);
      self.claimable.insert(call.read);
    }
    if (!involves(frame.collection, self.rank)) continue;
    if (call.kind == Call::Kind::begin)
      self.call([&] { context.begin(collection, frame.path, frame.record); });
    for (const auto& part : call.parts) put(self, call, part);
    if (call.kind != Call::Kind::commit) continue;
    self.tickets[call.frame] = self.call([&] { return context.commit(collection); });
    if (self.random.one_in(3)) await(self, call.frame);
  }
  for (int i = 0; i < 5; ++i) claim_some(self);
}

void Model::run(client::Context& context, int rank, const Hooks& hooks) {
  Rank self{context, rank, Random(seed_ + rank)};
  const auto failure = attempt([&] { perform(self, hooks); });
  expect_that(!failure || is_context_failure(failure),
              "a good call failed: ", failure.value_or(Failure{}).message);
  for (const auto& entry : self.tickets) await(self, entry.first);
  endings_[rank] = attempt([&] { self.call([&] { context.disconnect(); }); });
}

bool Model::holds(const Frame& frame, std::size_t index, bool has_values) const {
  const RandomVariable& variable = collections_[frame.collection][index];
  const std::int64_t size = size_of(variable.type);
  Bytes expected(variable.is_held.size() * size);
  repeat(default_fill(variable.type), std::ssize(variable.is_held), expected.data());
  for (std::int64_t at = 0; has_values && at < std::ssize(variable.is_held); ++at) {
    if (variable.is_held[at])
      store(variable.type, value_at(index, variable.has_records ? frame.record : 0, at),
            &expected[at * size]);
  }
  return disk_.files.at(frame.path).record_of(static_cast<std::int32_t>(index), frame.record) == expected;
}

/// Whether the file holds the frame. With `has_values`, all that the frame put must be there. Its other
/// record variables must be fill in any case.
bool Model::holds(const Frame& frame, bool has_values) const {
  for (std::size_t v = 0; v < collections_[frame.collection].size(); ++v) {
    const bool is_put = has_values && std::ranges::count(frame.puts, v) > 0;
    if ((is_put || collections_[frame.collection][v].has_records) && !holds(frame, v, is_put)) return false;
  }
  return true;
}

void Model::verify(const Frame& frame, bool has_failed) const {
  const std::string target = cat("record ", frame.record, " of ", frame.path);
  std::set<std::string> messages;
  for (const auto& [rank, outcome] : frame.outcomes) {
    if (!is_context_failure(outcome)) messages.insert(outcome.value_or(Failure{}).message);
  }
  const bool is_acknowledged = messages.contains("");
  expect_that(messages.size() <= 1, "the ranks disagree about ", target);
  expect_that(has_failed || (std::ssize(frame.outcomes) == (owners_[frame.collection] ? 1 : ranks_) &&
                             !messages.empty()),
              target, " got no answer");
  expect_that(!is_acknowledged || !frame.has_bad_put, target, " was acknowledged in spite of a bad put");
  expect_that(is_acknowledged || frame.has_bad_put || has_failed || disk_.can_fail(), target,
              " failed for no reason");

  const auto found = disk_.files.find(frame.path);
  const bool is_there = found != disk_.files.end() && found->second.is_confirmed &&
                        found->second.confirmed_records > frame.record;
  expect_that(is_there || !is_acknowledged, target, " was acknowledged, and is lost");
  if (!is_there) return;
  const bool may_have_values = is_acknowledged || messages.empty();
  expect_that((may_have_values && holds(frame, true)) || (!is_acknowledged && holds(frame, false)), target,
              " is wrong");
  expect_that(found->second.is_published || disk_.can_fail(), frame.path, " kept its .partial name");
  for (std::size_t v = 0; v < collections_[frame.collection].size() && !disk_.can_fail(); ++v) {
    const RandomVariable& variable = collections_[frame.collection][v];
    if (variable.has_records) continue;
    const bool must_be_repeated = variable.layout == nullptr && is_acknowledged && !has_failed;
    expect_that(holds(frame, v, true) || (!must_be_repeated && holds(frame, v, false)),
                "a fixed variable of ", frame.path, " is wrong");
  }
}

void Model::verify(bool was_stopped) {
  const bool may_fail = was_stopped || failure_plan_ != FailurePlan::none;
  for (const auto& [rank, ending] : endings_) {
    const std::string message = ending.value_or(Failure{}).message;
    expect_that(!ending || may_fail || (disk_.can_fail() && ending->code == Code::io) ||
                    message.find("/input") != std::string::npos,
                name_, " failed: ", message);
    const bool names_daemon_failure = message.find("does not answer") != std::string::npos;
    expect_that(!names_daemon_failure, name_, " was left waiting: ", message);
    if (!ending || ending->code != Code::timeout) continue;
    expect_that(failure_plan_ == FailurePlan::stalls &&
                    message.find(cat(": rank ", failing_rank_, " has yet")) != std::string::npos,
                name_, " blames the wrong rank: ", message);
  }
  for (const Frame& frame : frames_) verify(frame, may_fail);
}

}  // namespace sluice::internal::simulation
