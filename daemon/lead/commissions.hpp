#pragma once

#include <list>

#include "daemon/lead/budget.hpp"
#include "daemon/lead/group_files.hpp"

namespace sluice::daemon {

/// The work on groups' files that the members' homes have commissioned from this lead. Each member has a
/// queue of its own, and takes its turns at the crews like any context.
class Commissions {
 public:
  /// In the place of a context: the turn of the files that are being sealed.
  static constexpr ContextId seals = 0;

  /// All outlive the commissions.
  Commissions(int self, Crews& crews, Budget& budget, const Clock& clock, Actions& actions)
      : self_(self), crews_(crews), budget_(budget), clock_(clock), actions_(actions) {}

  void receive(Roll roll);
  void receive(Commission commission);
  void receive(Appeal appeal);
  void advance();

  /// Adds those that may have work for a crew.
  void add_turns(std::set<ContextId>& turns) const;
  std::optional<Work> take(ContextId turn, CrewId crew);
  void conclude(const Crews::Running& job);

  [[nodiscard]] bool is_empty() const { return groups_.empty(); }
  [[nodiscard]] std::vector<GroupFileFacts> facts() const;

 private:
  using File = GroupFiles::File;
  struct Item {
    Commission commission;
    GroupFiles* group = nullptr;
    File* file = nullptr;  ///< Null for a Goodbye.
  };
  struct Member {
    int home = 0;
    std::deque<Item> queue{};
    std::map<std::int64_t, Item> running{};  ///< By place.
    std::map<Id, std::variant<Failure, File*>> files{};
    std::string gate{};  ///< As its home was last told.
  };
  struct Sealing {
    GroupFiles* group = nullptr;
    File* file = nullptr;
    bool is_running = false;
  };
  /// A Close or a Goodbye is fulfilled when the files that it has completed have their names.
  struct Farewell {
    int home = 0;
    Fulfilled fulfilled;
    std::set<FileId> files;
  };

  void fulfil(const Commission& commission, const std::optional<Failure>& failure = {}, Duration busy = {});
  void begin_file(Member& member, const Commission& commission);
  void seal_and_fulfil(GroupFiles& group, const Commission* cause, const Done& done);
  void advance(ContextId context, Member& member);
  void conclude_seal(const Crews::Running& job);

  int self_;
  Crews& crews_;
  Budget& budget_;
  const Clock& clock_;
  Actions& actions_;
  std::map<GroupId, GroupFiles> groups_;
  std::map<ContextId, Member> members_;
  FileId last_file_ = 0;
  std::map<FileId, Sealing> sealing_;
  std::list<Farewell> farewells_;
  Time last_seal_;
  bool has_news_ = false;
};

}  // namespace sluice::daemon
