#pragma once

#include <span>
#include <vector>

#include "client/context/context.hpp"
#include "client/streams/parallel/peers.hpp"
#include "client/streams/plan/field.hpp"
#include "client/streams/regrid/file_reader.hpp"

namespace sluice::internal::client {

/// The ranks of a context. `time` is compared among them in each exchange, and outlives the result.
inline Peers peers_of(Context& context, const Micros& time) {
  return {context.setup().rank, context.setup().ranks,
          [&context, &time](RankMessages& messages) { context.exchange(messages, time); }};
}

/// Reads through the daemon.
class ContextReader final : public FileReader {
 public:
  explicit ContextReader(Context& context) : context_(context) {}

  Header header(const std::string& path) override { return context_.inquire(path, {.scope = Scope::rank}); }

  std::vector<double> values(const ReadTarget& target, std::int64_t count) override {
    std::vector<double> result(count);
    if (count == 0) return result;
    context_.wait(context_.prefetch(target, {.decoding = {Type::f64}, .scope = Scope::rank},
                                    {no_layout, std::as_writable_bytes(std::span(result)).data(), count}));
    return result;
  }

 private:
  Context& context_;
};

/// What the streams and the inputs of one context work with. All of it outlives them.
struct ModelAccess {
  Context& context;
  const Collection& definitions;
  const Fields& fields;
  const Peers& peers;
  FileReader& reader;
};

}  // namespace sluice::internal::client
