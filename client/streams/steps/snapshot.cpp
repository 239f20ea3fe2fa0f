#include "client/streams/steps/snapshot.hpp"

#include "client/streams/graph/cf_attributes.hpp"

namespace sluice::internal::client {

Snapshot::Snapshot(const Node& input, const Windows& windows, Kind kind, std::string time)
    : Node(input.array()),
      input_(input),
      windows_(windows),
      kind_(kind),
      time_(std::move(time)),
      copy_(input.array().count) {}

std::vector<Attribute> Snapshot::attributes() const {
  std::vector<Attribute> result = input_.attributes();
  remove_attributes(result, {"actual_range"});
  // If the model says how it made the values over time, that is still true of them.
  const bool has_method =
      (' ' + text_of(result, "cell_methods")).find(' ' + time_ + ':') != std::string::npos;
  if (kind_ == Kind::instant && !has_method) append_words(result, "cell_methods", time_ + ": point");
  return result;
}

bool Snapshot::wants(std::size_t input) const {
  // Any step may turn out to be the run's last.
  const bool may_end_window = kind_ != Kind::instant && windows_.has_reductions();
  return (may_end_window ? windows_.covers_step() : windows_.samples_step()) && Node::wants(input);
}

void Snapshot::end_window(const Window& window) {
  if (!copy_.sample() || (!window.is_at_edge && kind_ == Kind::instant)) return;
  Sample sample = *copy_.sample();
  sample.window = &window;
  send(sample);
  if (kind_ == Kind::whole_window) copy_.clear();
}

}  // namespace sluice::internal::client
