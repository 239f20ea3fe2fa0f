#include "tests/simulation/ensemble.hpp"

#include <algorithm>
#include <cstring>

namespace sluice::internal::simulation {
namespace {

using namespace std::chrono_literals;

constexpr const char* group_name = "ensemble";

std::string path_of(std::int64_t file) { return cat("/no such folder/", file); }

std::vector<double> row_of(std::size_t member, std::int64_t record, std::int64_t first, std::int64_t end) {
  std::vector<double> values;
  for (std::int64_t x = first; x < end; ++x)
    values.push_back(
        static_cast<double>(1'000'000 * static_cast<std::int64_t>(member) + 10'000 * record + x));
  return values;
}

std::vector<double> row_in(Disk::File& file, std::int32_t variable, std::int64_t record, std::int64_t first,
                           std::int64_t count) {
  std::vector<double> values(count);
  std::memcpy(values.data(), &file.record_of(variable, record).at(first * sizeof(double)),
              count * sizeof(double));
  return values;
}

std::vector<double> fill_row(std::int64_t count) {
  std::vector<double> values(count, load<double>(default_fill(Type::f64).data()));
  return values;
}

}  // namespace

class Ensemble::Member final : public Program {
 public:
  Member(Random& random, Ensemble& ensemble, std::size_t index)
      : Program(cat('m', index), static_cast<int>(random.between(1, 3))),
        ensemble_(ensemble),
        index_(index),
        seed_(random.between(0, 1 << 30)) {
    if (!random.one_in(4)) return;
    failure_plan_ = static_cast<FailurePlan>(random.between(1, 3));
    failing_rank_ = static_cast<int>(random.between(0, ranks_ - 1));
    failing_call_ = random.between(0, std::ssize(ensemble.steps_) - 1);
    ensemble.is_disturbed_ = true;
  }

  void run(client::Context& context, int rank, const Hooks& hooks) override {
    Rank self{context, rank};
    Random random(seed_ + rank);
    const auto failure = attempt([&] {
      context.open_context();
      for (std::size_t i = 0; i < ensemble_.steps_.size(); ++i) {
        if (random.one_in(3))
          hooks.compute(std::chrono::microseconds(random.between(0, seed_ % 3 == 0 ? 20000 : 500)));
        inject_failure(context, rank, i, hooks);
        if (!run_step(self, ensemble_.steps_[i])) break;
        if (random.one_in(3)) await_all(self);
      }
    });
    await_all(self);
    keep_first(failure_, failure);
    const auto ending = attempt([&] { context.disconnect(); });
    expect_that(!ending || ending->message.find("does not answer") == std::string::npos, name_,
                " was left waiting");
    history().has_left = true;
  }

  void verify(bool was_stopped) override {
    const bool is_excused = was_stopped || failure_plan_ != FailurePlan::none || ensemble_.disk_.can_fail();
    expect_that(!failure_ || is_excused, name_, " was not spared: ", failure_.value_or(Failure{}).message);
  }

 private:
  struct Rank {
    client::Context& context;
    int rank = 0;
    Id group = 0;
    Id layout = 0;
    Id collection = 0;
    std::vector<Id> variables{};
    std::map<client::Ticket, Step> tickets{};
  };

  History& history() { return ensemble_.histories_[index_]; }
  [[nodiscard]] std::int64_t edge(int rank) const { return ensemble_.length_ * rank / ranks_; }

  /// Other members may cause a failure here, but only if something has happened to one of them.
  void expect_cause(const std::optional<Failure>& failure) const {
    expect_that(!failure || ensemble_.is_disturbed_, name_,
                " failed for no reason: ", failure.value_or(Failure{}).message);
  }

  bool form(Rank& self) {
    client::Context& context = self.context;
    const bool accepts = ensemble_.decliner_ != index_;
    std::optional<client::ControlRequests::Forming> forming;
    if (index_ == 0 && !ensemble_.is_configured_) {
      forming = context.invite(group_name, ensemble_.names());
    } else if (seed_ % 2 == 0 && !ensemble_.is_configured_) {
      const Id handler = context.add_handler(
          EventKind::invited, [&](const Event&) { forming = context.join(group_name, accepts); });
      context.run_handlers(5s);
      context.remove_handler(handler);
    }
    if (!forming) forming = context.join(group_name, accepts);
    const auto failure = attempt([&] { context.wait(forming.value().ticket); });
    expect_cause(failure);
    self.group = forming.value().group;
    if (failure || !accepts) return false;

    const std::int64_t start = edge(self.rank);
    const std::int64_t count = edge(self.rank + 1) - start;
    self.layout = context.define_layout([&] {
      return client::Layout(std::make_shared<client::Cells>(client::Cells::from_blocks(
                                {{"x", ensemble_.length_}}, {&start, 1}, {&count, 1})),
                            {});
    });
    self.collection = context.define_collection("history", FileOverrides{.group = group_name});
    define(self, "T", "time member x");
    define(self, "common", "time x");
    define(self, "fixed", "x");
    define(self, "own" + name_, "time x");
    return true;
  }

  static void define(Rank& self, const std::string& name, const char* dimensions) {
    self.variables.push_back(
        self.context.define_variable(self.collection, name, Type::f64, dimensions, self.layout));
  }

  void exchange_keys(Rank& self) {
    self.context.run_control_request(Publish{}, name_, std::as_bytes(std::span(name_)));
    const std::string other = cat('m', (index_ + 1) % ensemble_.histories_.size());
    std::string found;
    // The other member may have ended already, and then its key is gone.
    if (!attempt([&] { found = self.context.look_up(other, 50ms); }))
      expect_that(found == other, "a key has the wrong value");
  }

  void fence(Rank& self) {
    if (self.rank == 0) ++history().fences;
    const auto failure = attempt([&] { self.context.wait(self.context.fence(self.group)); });
    expect_cause(failure);
    for (std::size_t other = 0; other < ensemble_.histories_.size() && !failure && self.rank == 0; ++other) {
      const History& theirs = ensemble_.histories_[other];
      expect_that(theirs.fences >= history().fences || theirs.has_left || ensemble_.is_disturbed_ ||
                      ensemble_.decliner_ == other,
                  "a fence has passed without m", other);
    }
  }

  /// Runs one step. Returns whether the program goes on.
  bool run_step(Rank& self, const Step& step) {
    client::Context& context = self.context;
    switch (step.kind) {
      case Step::Kind::form: return form(self);
      case Step::Kind::exchange_keys: exchange_keys(self); break;
      case Step::Kind::begin:
        if (step.file == 1 && step.record == 0 && ensemble_.late_definer_ == index_)
          define(self, "late", "time member x");
        context.begin(self.collection, path_of(step.file), next_record);
        break;
      case Step::Kind::put:
        for (std::size_t i = 0; i < self.variables.size(); ++i) {
          const bool is_common = i == 1 || i == 2;
          const auto values =
              row_of(is_common ? 0 : index_, i == 2 ? 0 : step.record, edge(self.rank), edge(self.rank + 1));
          if (i != 2 || step.record == 0)
            context.put(self.variables[i], static_cast<int>(Type::f64), values.data(), std::ssize(values));
        }
        break;
      case Step::Kind::commit:
        history().committed.emplace(step.file, step.record);
        self.tickets[context.commit(self.collection)] = step;
        break;
      case Step::Kind::close: self.tickets[context.close_file(self.collection)] = step; break;
      case Step::Kind::fence: fence(self); break;
      case Step::Kind::end:
        if (seed_ % 5 < 2) expect_cause(attempt([&] { context.leave(self.group, false); }));
        break;
    }
    return true;
  }

  void await_all(Rank& self) {
    for (const auto& [ticket, step] : std::exchange(self.tickets, {})) {
      const auto failure = attempt([&, own = ticket] { self.context.wait(own); });
      keep_first(failure_, failure);
      if (!failure && step.kind == Step::Kind::close) history().closed.insert(step.file);
      if (!failure && step.kind == Step::Kind::commit) history().acknowledged.emplace(step.file, step.record);
    }
  }

  Ensemble& ensemble_;
  std::size_t index_;
  std::uint64_t seed_;
  std::optional<Failure> failure_;  ///< The first failure of this member's own writing.
};

Ensemble::Ensemble(Random& random, Disk& disk)
    : disk_(disk),
      length_(random.between(3, 400)),
      is_configured_(random.one_in(3)),
      histories_(random.between(2, 4)) {
  if (!is_configured_ && random.one_in(5)) decliner_ = random.between(1, std::ssize(histories_) - 1);
  if (random.one_in(3)) late_definer_ = random.between(0, std::ssize(histories_) - 1);
  const auto add = [&](Step step) {
    steps_.push_back(step);
    if (random.one_in(12)) steps_.push_back({Step::Kind::fence});
    if (random.one_in(30)) steps_.push_back({Step::Kind::exchange_keys});
  };
  add({Step::Kind::form});
  for (std::int64_t file = 0, files = random.between(1, 5); file < files; ++file) {
    for (std::int64_t record = 0, records = random.between(1, 3); record < records; ++record) {
      for (const auto kind : {Step::Kind::begin, Step::Kind::put, Step::Kind::commit})
        add({kind, file, record});
    }
    if (!random.one_in(3)) add({Step::Kind::close, file});
  }
  steps_.push_back({Step::Kind::end});
}

std::vector<std::string> Ensemble::names() const {
  std::vector<std::string> all;
  for (std::size_t i = 0; i < histories_.size(); ++i) all.push_back(cat('m', i));
  return all;
}

std::vector<GroupRule> Ensemble::rules() const {
  std::vector<GroupRule> rules;
  if (is_configured_) rules.push_back({group_name, names(), false, 30s});
  return rules;
}

std::vector<std::unique_ptr<Program>> Ensemble::make_members(Random& random) {
  std::vector<std::unique_ptr<Program>> members;
  for (std::size_t i = 0; i < histories_.size(); ++i)
    members.push_back(std::make_unique<Member>(random, *this, i));
  return members;
}

/// A common variable must hold the values of a member that has committed it. It may hold fill only if no
/// member's frame was acknowledged.
void Ensemble::verify_common(std::int64_t index, Disk::File& file, std::int32_t variable,
                             std::int64_t record) const {
  const std::vector<double> found = row_in(file, variable, record, 0, length_);
  bool is_owed = false;
  for (const History& history : histories_) {
    if (history.committed.contains({index, record}) && found == row_of(0, record, 0, length_)) return;
    is_owed = is_owed || history.acknowledged.contains({index, record});
  }
  expect_that(!is_owed && found == fill_row(length_), "record ", record, " of ",
              file.schema.variables[variable].name, " in ", path_of(index), " is no member's");
}

void Ensemble::verify(std::int64_t index, Disk::File& file) const {
  const auto incomplete = split_words(text_of(file.schema.attributes, "sluice_incomplete_members"));
  for (std::int32_t v = 0; v < std::ssize(file.schema.variables); ++v) {
    const std::string& name = file.schema.variables[v].name;
    if (name == "fixed") verify_common(index, file, v, 0);
    for (std::int64_t record = 0; record < file.confirmed_records; ++record) {
      if (name == "common") verify_common(index, file, v, record);
      for (std::size_t member = 0; member < histories_.size(); ++member) {
        const bool is_own = name == cat("ownm", member);
        if (!is_own && name != "T" && name != "late") continue;
        const History& history = histories_[member];
        const bool is_put = name != "late" || late_definer_ == member;
        const auto found =
            row_in(file, v, record, is_own ? 0 : static_cast<std::int64_t>(member) * length_, length_);
        const bool has_values = is_put && history.committed.contains({index, record}) &&
                                found == row_of(member, record, 0, length_);
        const bool may_be_fill = !is_put || !history.acknowledged.contains({index, record});
        expect_that(has_values || (may_be_fill && found == fill_row(length_)), "record ", record, " of ",
                    name, " in ", path_of(index), " is wrong for m", member);
        const bool is_listed = std::ranges::count(incomplete, cat('m', member)) > 0;
        expect_that(disk_.can_fail() || ((has_values || !is_put || is_listed) &&
                                         !(is_listed && history.closed.contains(index))),
                    path_of(index), " is wrong about whether m", member, " is incomplete");
      }
    }
  }
}

void Ensemble::verify() const {
  for (const History& history : histories_) {
    for (const auto& [index, record] : history.acknowledged) {
      const auto found = disk_.files.find(path_of(index));
      expect_that(found != disk_.files.end() && found->second.is_confirmed &&
                      found->second.confirmed_records > record &&
                      (found->second.is_published || disk_.can_fail()),
                  "record ", record, " of ", path_of(index), " has been lost");
    }
  }
  for (std::int64_t index = 0; index < 5; ++index) {
    const auto found = disk_.files.find(path_of(index));
    if (found != disk_.files.end() && found->second.is_published) verify(index, found->second);
  }
}

}  // namespace sluice::internal::simulation
