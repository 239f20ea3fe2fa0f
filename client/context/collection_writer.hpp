#pragma once

#include "client/context/collection.hpp"

namespace sluice::internal::client {

/// Throws unless `count` is the size of this rank's array.
void check_count(const Target& target, std::int64_t count);
/// Throws if `data` is null although this rank has cells.
void check_data(const Target& target, const void* data);

/// Writes the files and frames of one collection: begin, put, commit and close.
class CollectionWriter {
 public:
  using Item = Collection::Item;
  using TimeCoordinates = std::vector<std::pair<const Item*, Bytes>>;

  /// `stager` must be the stager of the collection's scope.
  CollectionWriter(Collection collection, Stager& stager)
      : collection_(std::move(collection)), stager_(stager) {}

  [[nodiscard]] Stager& stager() const { return stager_; }
  [[nodiscard]] const std::string& name() const { return collection_.name(); }
  [[nodiscard]] bool is_in_frame() const { return in_frame_; }
  /// Returns the definitions so that they can be changed. Throws while a frame is open.
  Collection& definitions();
  [[nodiscard]] const Collection& collection() const { return collection_; }

  /// Returns the path of the open file, or an empty string.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Opens a frame. `path` is absolute. A new path closes the current file.
  void begin(const std::string& path, std::int64_t record, const TimeCoordinates& time_values = {},
             std::optional<std::int64_t> resumed_records = std::nullopt);
  void require_frame() const;
  /// Throws unless `item` may be put now, with `count` elements.
  void check_put(const Item& item, std::int64_t count) const;
  void put_hyperslab(Item& item, std::span<const Selection> selections, Type type, const std::byte* data,
                     Lengths lengths);
  /// Stages a whole variable. `data` is in the model's memory, unless `reserved` gives the staging space that
  /// the model has filled.
  void put(Item& item, Type type, const std::byte* data, std::optional<Extent> reserved = std::nullopt);
  /// Fails the open frame on all ranks, if there is one. `item` may be null.
  void fail_open_frame(Item* item, const Failure& failure);
  /// Whether a frame is open in which all ranks take part.
  [[nodiscard]] bool has_shared_frame() const { return in_frame_ && stager_.scope() == Scope::context; }
  [[nodiscard]] bool frame_has_failed() const { return frame_has_failed_; }
  Ticket commit();
  Ticket close_file();
  /// Closes the open file, if there is one. An uncommitted frame is discarded.
  void close_all();

 private:
  void require_frame_for(const Item& item) const;
  void stage(const Target& target, const std::byte* data, const Conversion& convert);
  void mark_put(Item& item) const;
  void repeat(const Item& item);
  Ticket end_frame(bool discard);

  Collection collection_;
  Stager& stager_;

  std::optional<Schema> schema_;  ///< The schema that the daemon has.
  std::string path_;              ///< Empty between files.
  /// The path as it is sent. In a group it is canonical, because all members must send the same.
  std::string sent_path_;
  std::int64_t files_ = 0;
  std::int64_t frames_ = 0;
  std::int64_t frames_in_file_ = 0;
  bool in_frame_ = false;
  bool has_record_ = true;
  bool frame_has_failed_ = false;
};

}  // namespace sluice::internal::client
