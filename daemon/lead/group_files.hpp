#pragma once

#include "daemon/core/messages/actions.hpp"
#include "daemon/lead/crews.hpp"
#include "daemon/lead/definitions.hpp"

namespace sluice::internal::daemon {

/// One group's files at its lead, each from being defined, through being written, to being sealed.
class GroupFiles {
 public:
  struct File {
    enum class Stage : std::uint8_t { defining, open, finalizing };

    FileId id = 0;
    std::string path;
    CrewId crew = 0;
    Stage stage = Stage::defining;
    std::vector<bool> is_closed{};   ///< By each member, in good order.
    std::int64_t writers = 0;        ///< Collections that have begun it, and whose Close is yet to be done.
    std::optional<Schema> header{};  ///< Until its first job.
    bool is_reopened = false;        ///< A member has come back to it.
    std::optional<FileId> predecessor{};  ///< At the same path, and being sealed.
  };

  /// Both outlive the files.
  GroupFiles(Crews& crews, Actions& actions) : crews_(crews), actions_(actions) {}

  void update(MemberList member_list);
  void declare(std::int32_t member, const Declare& declare);
  /// `new_id` is for the file, if it is new.
  File& begin(std::int32_t member, const Begin& begin, FileId new_id);
  void close(File& file, std::int32_t member, bool is_orderly);
  void note_departure(ContextId context);
  /// Fixes its header without those that have yet to define it.
  void force_header(File& file, std::string_view reason);
  /// The files that have just become due for their seal.
  std::vector<File*> take_complete();
  void forget(const File& file);

  [[nodiscard]] const MemberList& member_list() const { return member_list_; }
  [[nodiscard]] bool may_write(const File& file) const;
  /// The members that have yet to define it, or to close it.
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
  std::set<ContextId> departed_;      ///< Sooner than the roll says.
  Definitions definitions_;
  std::map<FileId, File> files_;
  std::map<std::string, FileId> ids_;  ///< By path, the latest.
  std::set<FileId> defining_;
  std::map<std::string, std::vector<bool>> unfinished_;  ///< Those that were sealed without some members.
  std::set<FileId> candidates_;                          ///< For sealing.
};

}  // namespace sluice::internal::daemon
