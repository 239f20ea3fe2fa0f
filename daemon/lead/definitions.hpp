#pragma once

#include <map>
#include <memory>
#include <set>

#include "daemon/core/messages/group_messages.hpp"

namespace sluice::internal::daemon {

/// Collects the schemas that the members of one group have given for its files, and builds each file's
/// header.
///
/// A member has defined a file if it has begun or declared that file, or an earlier file of the same
/// *series*. A series is the files of one collection name, and of the other names that have shared a file
/// with it. So only the first file of a series, or one in which a schema changes, has to wait for all
/// members.
class Definitions {
 public:
  /// Records a member's schema for a file. `has_header` says that the file's header has been decided already.
  void add_schema(std::int32_t member, const std::string& path, const Schema& schema, bool has_header);
  /// Records that these are all of the member's streams. It has no part in any other stream.
  void add_streams(std::int32_t member, const std::vector<Definition>& definitions);

  /// Returns the names of the members that have yet to define the file.
  [[nodiscard]] std::vector<std::string> awaited(const std::string& path,
                                                 const MemberList& member_list) const;
  /// Builds the file's header from the definitions that have come so far.
  Schema build_header(const std::string& path, const MemberList& member_list);

 private:
  using ByMember = std::map<std::int32_t, std::shared_ptr<const Schema>>;
  struct Series {
    ByMember latest;
    /// The collection names that have shared a file with this one.
    std::set<std::string> partners;
    bool is_stream = false;
  };
  /// A file that has no header yet.
  struct Pending {
    ByMember own;
    std::set<std::string> series;
    bool has_changed = false;
  };

  [[nodiscard]] const Schema* definition_of(std::int32_t member, const Pending& pending) const;
  [[nodiscard]] bool has_no_part(std::int32_t member, const Pending& pending) const;

  std::map<std::string, Series> series_;
  std::map<std::string, Pending> pending_;  ///< The key is the file's path.
  /// The members that have declared their streams.
  std::set<std::int32_t> streaming_;
};

}  // namespace sluice::internal::daemon
