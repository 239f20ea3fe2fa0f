#pragma once

#include "client/context/layouts.hpp"

namespace sluice::internal::client {

/// The hints of a read.
struct ReadOptions {
  std::optional<std::vector<std::string>> dimensions{};  ///< The file's names for the layout's dimensions.
  Decoding decoding{};
  Duration wait_for{};
  bool refresh = false;
  Scope scope = Scope::context;
};

/// Where a read's values go.
struct Destination {
  Id layout = no_layout;
  std::byte* data = nullptr;
  std::int64_t count = 0;
  std::vector<std::int64_t> lengths{};  ///< Slowest first.
};

/// Tracks this rank's reads, from the call to the last piece. Each read offers the daemon one buffer at a
/// time. If there is enough space, the buffer holds all the remaining values, so that the read needs no
/// further call.
class Prefetches final : public ReadListener {
 public:
  /// None of the arguments is used before the first read.
  Prefetches(Link& link, const ContextSetup& setup, Pipeline& pipeline, Scopes& scopes, Layouts& layouts)
      : link_(link), setup_(setup), pipeline_(pipeline), scopes_(scopes), layouts_(layouts) {}

  /// Starts a read. If it throws because of this rank's `data` or `count`, the other ranks' tickets fail.
  Ticket start(ReadTarget target, const ReadOptions& options, const Destination& destination);
  Header inquire(const std::string& path, const ReadOptions& options);
  /// Waits until no read uses this layout.
  void await_layout(Id layout);
  /// Waits for the reads whose values a frame for this record of the file could change.
  void await_overwritten(const std::string& path, std::int64_t record);
  void await_all();
  /// Stops copying into the arrays of the reads so far, which may have been freed.
  void abandon();

  void take(ReadReply reply) override { replies_.push_back(std::move(reply)); }
  void deliver() override;
  void offer_buffers(std::optional<Ticket> awaited) override;
  [[nodiscard]] bool has_buffers_due() const override;
  [[nodiscard]] bool is_held(Ticket ticket) const override;

 private:
  struct Pending {
    Read read;
    Destination destination{};
    std::shared_ptr<Layout> layout{};  ///< It is null if this rank wants no values.
    /// The bytes still to come. It is an upper bound until the read is located.
    std::int64_t left_bytes = 0;
    std::optional<Extent> buffer{};
    std::optional<Time> held_until{};
    Geometry geometry{};
    std::shared_ptr<const Packer> packer{};  ///< It is set once the read is located.
    std::optional<Failure> failure{};        ///< A failure on this rank alone.

    [[nodiscard]] bool may_be_held() const { return read.wait_for > Duration::zero() && !packer; }
  };

  Ticket send(Pending pending, Scope scope);
  bool offer_buffer(Ticket ticket, bool must_succeed);
  void handle(Ticket ticket, Pending& pending, const ReadWaiting& held);
  void handle(Ticket ticket, Pending& pending, ReadLocated& located);
  void handle(Ticket ticket, Pending& pending, const ReadDelivered& delivered);
  void handle(Ticket ticket, Pending& pending, const ReadBufferReleased& released);
  static void plan_copy(Pending& pending, const ReadRegion& region);
  void finish(Ticket ticket, const std::optional<Failure>& failure);
  [[nodiscard]] bool is_abandoned(Ticket ticket) const { return ticket <= last_abandoned_; }
  void expect_deliveries(bool expects);

  Link& link_;
  const ContextSetup& setup_;
  Pipeline& pipeline_;
  Scopes& scopes_;
  Layouts& layouts_;

  std::map<Ticket, Pending> pending_;
  std::map<ReadId, Ticket> tickets_;
  std::set<Ticket> unbuffered_;  ///< The reads that are waiting for a buffer.
  std::deque<ReadReply> replies_;
  Header header_;  ///< The last header that arrived.
  Ticket last_abandoned_ = 0;
};

}  // namespace sluice::internal::client
