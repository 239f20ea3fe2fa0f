#include "config/parser/key_advice.hpp"

#include <algorithm>
#include <array>

#include "protocol/text/text.hpp"

namespace sluice::internal::config {
namespace {

struct Synonyms {
  std::string_view key;
  std::string_view others;  ///< From XIOS, MAPL's History, CAM's namelists and everyday speech.
};

constexpr std::array<Synonyms, 22> synonyms{{
    {"every", "output_freq output_frequency frequency freq interval period nhtfrq history_interval"},
    {"split", "split_freq duration file_frequency mfilt"},
    {"offset", "freq_offset ref_time"},
    {"path", "name file filename file_name template output"},
    {"operation", "op mode average averaging reduction method statistic avgflag time_operation"},
    {"fields", "field variables vars fincl"},
    {"field", "field_ref id variable var"},
    {"as", "name rename alias"},
    {"type", "prec precision dtype"},
    {"start", "start_date begin from"},
    {"end", "end_date stop until"},
    {"epoch", "time_origin reference_date ref_date"},
    {"select", "zoom region subset levels"},
    {"existing", "append overwrite clobber"},
    {"compression_level", "deflate deflate_level complevel level"},
    {"significant_digits", "nbits nsd quantize"},
    {"attributes", "attrs metadata units long_name standard_name title description"},
    {"pack", "scale_factor add_offset packing"},
    {"context", "model component"},
    {"streams", "file_definition history outputs output"},
    {"memory", "memory_limit"},
    {"buffer", "buffer_size"},
}};

}  // namespace

std::string advise_on_key(const std::string& unknown, const std::vector<std::string>& valid) {
  if (valid.empty()) return "";
  const std::string word = lowercase(unknown);
  std::string guess = nearest(unknown, valid);
  const bool is_typo = 2 * edit_distance(word.substr(0, 256), guess) <= std::max(word.size(), guess.size());
  if (!is_typo) guess.clear();
  for (const auto& [key, others] : synonyms) {
    if (std::ranges::count(valid, key) > 0 && std::ranges::count(split_words(others), word) > 0) guess = key;
  }
  return cat(guess.empty() ? "." : cat("; did you mean ", quote(guess), '?'), " Valid: ", join(valid, ", "));
}

}  // namespace sluice::internal::config
