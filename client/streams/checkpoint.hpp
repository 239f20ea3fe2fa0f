#pragma once

#include "client/streams/stream.hpp"

namespace sluice::client {

/// The open windows of a context's streams, as a NetCDF file. docs/streams.md has its format.
class Checkpoint {
 public:
  static constexpr std::int64_t version = 1;

  /// Its ticket also covers all output before it.
  static Ticket save(Context& context, const std::string& path, ModelClock clock, Instant time,
                     std::deque<Stream>& streams);

  /// Reads its header. Throws unless it is a whole checkpoint.
  Checkpoint(Context& context, std::string path);

  [[nodiscard]] ModelClock clock() const { return clock_; }
  [[nodiscard]] Instant time() const { return time_; }
  /// Into streams that are prepared but not defined. Throws before it touches any file, unless they are those
  /// that were saved.
  void load(std::deque<Stream>& streams) const;

  template <class... Parts>
  [[nodiscard]] Error misfit(const Parts&... parts) const {
    return {Code::mismatch, "the checkpoint ", quote(path_), ' ', parts...};
  }

 private:
  [[nodiscard]] const Attribute& attribute(const std::string& name) const;
  [[nodiscard]] std::vector<std::int64_t> numbers(const std::string& name, std::size_t count) const;
  /// The prefix of each stream's attributes and variables, by its name.
  [[nodiscard]] std::map<std::string, std::string> match(std::deque<Stream>& streams) const;
  void read_accumulators(Stream& stream, const std::string& prefix) const;

  Context& context_;
  std::string path_;
  Header header_;
  ModelClock clock_;
  Instant time_ = 0;
};

}  // namespace sluice::client
