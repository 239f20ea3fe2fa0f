#pragma once

#include "daemon/core/messages/actions.hpp"
#include "daemon/lead/crews.hpp"
#include "daemon/lead/definitions.hpp"

namespace sluice::internal::daemon {

/// Tracks one group's files at the group's lead. Each file is first defined, then written, and then
/// finalized.
class GroupFiles {
 public:
  struct File {
    enum class Stage : std::uint8_t { defining, open, finalizing };

    FileId id = 0;
    std::string path;
    CrewId crew = 0;
    Stage stage = Stage::defining;
    /// For each member, whether it has closed the file without a failure.
    std::vector<bool> is_closed{};
    /// The number of collections that have begun the file, and whose Close is not done yet.
    std::int64_t writers = 0;
    std::optional<Schema> header{};  ///< It is kept here until the file's first job takes it.
    bool is_reopened = false;  ///< The file was finalized without some members, and has been begun again.
    std::optional<FileId> predecessor{};  ///< An earlier file at the same path, which is being finalized.
  };

  /// Both arguments must outlive this object.
  GroupFiles(Crews& crews, Actions& actions) : crews_(crews), actions_(actions) {}

  void update(MemberList member_list);
  /// Records the files that a member's streams are going to write.
  void declare(std::int32_t member, const Declare& declare);
  /// Records that a member has begun a file, and returns the file. If the file is new, it gets the id
  /// `new_id`.
  File& begin(std::int32_t member, const Begin& begin, FileId new_id);
  void close(File& file, std::int32_t member, bool is_orderly);
  /// Records that a member has no further work in this group.
  void note_departure(ContextId context);
  /// Decides the file's header now, without the members that have yet to define it.
  void force_header(File& file, std::string_view reason);
  /// Returns the files that have just become ready to be finalized, and moves them to that stage.
  std::vector<File*> take_complete();
  /// Removes a file that has been finalized.
  void forget(const File& file);

  [[nodiscard]] const MemberList& member_list() const { return member_list_; }
  [[nodiscard]] bool may_write(const File& file) const;
  /// Returns the names of the members that have yet to define the file, or to close it.
  [[nodiscard]] std::vector<std::string> awaited(const File& file) const;
  [[nodiscard]] bool is_empty() const { return files_.empty(); }
  void add_status(std::vector<GroupFileStatus>& status) const;

 private:
  void decide_header(File& file);
  void decide_ready_headers();
  [[nodiscard]] bool may_come(const MemberEntry& member) const;
  void log(Severity severity, const std::string& text);

  Crews& crews_;
  Actions& actions_;
  MemberList member_list_;
  bool has_rejoined_member_ = false;  ///< A member left or was lost, and has come back.
  /// The contexts that have departed, although the member list still shows them.
  std::set<ContextId> departed_;
  Definitions definitions_;
  std::map<FileId, File> files_;
  std::map<std::string, FileId> ids_;  ///< The latest file at each path.
  std::set<FileId> defining_;
  /// The `is_closed` flags of the files that were finalized without some members, by path.
  std::map<std::string, std::vector<bool>> unfinished_;
  std::set<FileId> candidates_;  ///< The files that may have become ready to be finalized.
};

}  // namespace sluice::internal::daemon
