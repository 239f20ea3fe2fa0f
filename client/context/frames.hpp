#pragma once

#include "client/context/collection.hpp"

namespace sluice::client {

/// Throws unless `count` is the size of this rank's array.
void check_count(const Target& target, std::int64_t count);

/// Takes one collection through its files and frames: begin, put, commit, close.
class Frames {
 public:
  using Member = Collection::Member;

  /// `stager` is that of the collection's scope.
  Frames(Collection collection, Stager& stager) : collection_(std::move(collection)), stager_(stager) {}

  [[nodiscard]] Stager& stager() const { return stager_; }
  [[nodiscard]] const std::string& name() const { return collection_.name(); }
  [[nodiscard]] bool is_in_frame() const { return in_frame_; }
  /// For changing definitions, which is refused inside a frame.
  Collection& definitions();
  [[nodiscard]] const Collection& collection() const { return collection_; }

  /// `path` is absolute.
  void begin(const std::string& path, std::int64_t record,
             std::optional<std::int64_t> resumed_records = std::nullopt);
  void require_frame() const;
  /// Throws unless `count` is right for a put of `member` now.
  void check_put(const Member& member, std::int64_t count) const;
  void put_hyperslab(Member& member, std::span<const Selection> selections, Type type, const std::byte* data,
                     std::int64_t count);
  /// `data` is in the model's memory, or else `lent` is the staging space that the model has filled.
  void put(Member& member, Type type, const std::byte* data, std::optional<Extent> lent = std::nullopt);
  /// Fails the open frame on all ranks, if there is one. `member` may be null.
  void spoil(Member* member, const Failure& failure);
  [[nodiscard]] bool has_shared_frame() const { return in_frame_ && stager_.scope() == Scope::context; }
  [[nodiscard]] bool is_spoiled() const { return is_spoiled_; }
  Ticket commit();
  Ticket close_file();
  /// Ends whatever is open. An uncommitted frame is discarded.
  void wind_up();

 private:
  void stage(const Target& target, const std::byte* data, const Conversion& convert);
  void note_put(Member& member) const;
  void repeat(const Member& member);
  Ticket end_frame(bool discard);

  Collection collection_;
  Stager& stager_;

  std::optional<Schema> schema_;  ///< The one that the daemon has.
  std::string path_;              ///< Empty between files.
  std::string sent_path_;         ///< A group's members must all spell it alike.
  std::int64_t files_ = 0;
  std::int64_t frames_ = 0;
  std::int64_t frames_in_file_ = 0;
  bool in_frame_ = false;
  bool is_spoiled_ = false;
};

}  // namespace sluice::client
