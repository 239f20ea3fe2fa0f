#pragma once

#include <map>
#include <memory>
#include <set>

#include "daemon/core/messages/group_messages.hpp"

namespace sluice::internal::daemon {

/// What the members of one group have said that its files will hold. A member has defined a file if it has
/// begun or declared it, or an earlier one of the same *series*: that of a collection's name, and of the
/// names that have met it in a file. So only a series' first file, or one where it changes, waits for all.
class Definitions {
 public:
  /// `is_fixed` tells that the file has its header already.
  void add_schema(std::int32_t member, const std::string& path, const Schema& schema, bool has_header);
  /// From now on the member has no part in the streams that it has not noted.
  void add_streams(std::int32_t member, const std::vector<Definition>& definitions);

  [[nodiscard]] std::vector<std::string> awaited(const std::string& path,
                                                 const MemberList& member_list) const;
  /// The file's header, from those who have defined it.
  Schema build_header(const std::string& path, const MemberList& member_list);

 private:
  using ByMember = std::map<std::int32_t, std::shared_ptr<const Schema>>;
  struct Series {
    ByMember latest;
    std::set<std::string> partners;
    bool is_stream = false;
  };
  struct Pending {
    ByMember own;
    std::set<std::string> series;
    bool has_changed = false;
  };

  [[nodiscard]] const Schema* definition_of(std::int32_t member, const Pending& pending) const;
  [[nodiscard]] bool has_no_part(std::int32_t member, const Pending& pending) const;

  std::map<std::string, Series> series_;
  std::map<std::string, Pending> pending_;  ///< By path.
  std::set<std::int32_t> streaming_;
};

}  // namespace sluice::internal::daemon
