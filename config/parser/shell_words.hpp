#pragma once

#include <string>
#include <string_view>

namespace sluice::internal::config {

/// Replaces `$NAME`, `${NAME}` and a leading `~` or `~user`, as a shell would. `$$` stands for `$`. Throws if
/// a variable is unset or empty. If `is_template`, braces in what is put in are doubled, so that they stay
/// text.
std::string expand_path(std::string_view path, bool is_template);

}  // namespace sluice::internal::config
