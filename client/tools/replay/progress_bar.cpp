#include "client/tools/replay/progress_bar.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <string>

namespace sluice::replay {
namespace {

/// Whether stderr ends up on a terminal. mpiexec gives its ranks pipes, and copies from them to its own
/// stderr. So this looks for mpiexec among the ancestors of this process, and checks its stderr.
bool reaches_terminal() {
  if (isatty(STDERR_FILENO) != 0) return true;
  std::string process = std::to_string(getppid());
  for (int generation = 0; generation < 4; ++generation) {
    std::ifstream status("/proc/" + process + "/status");
    std::string name;
    std::string parent;
    for (std::string key; parent.empty() && status >> key;) {
      if (key == "Name:") status >> name;
      if (key == "PPid:") status >> parent;
    }
    if (name.starts_with("mpiexec") || name.starts_with("mpirun")) {
      std::error_code ignored;
      const std::string target = std::filesystem::read_symlink("/proc/" + process + "/fd/2", ignored);
      return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
    }
    process = parent;
  }
  return false;
}

}  // namespace

ProgressBar::ProgressBar(bool is_shown, std::int64_t total_bytes)
    : is_shown_(is_shown && total_bytes > 0 && reaches_terminal()), total_bytes_(total_bytes) {
  advance(0);
}

ProgressBar::~ProgressBar() {
  if (is_shown_) std::cerr << '\n';
}

void ProgressBar::advance(std::int64_t size_bytes) {
  done_bytes_ += size_bytes;
  if (!is_shown_ || 100 * done_bytes_ / total_bytes_ == shown_percent_) return;
  shown_percent_ = 100 * done_bytes_ / total_bytes_;
  constexpr std::int64_t width = 40;
  const std::int64_t filled = width * shown_percent_ / 100;
  std::ostringstream line;
  line << "\r[" << std::string(filled, '#') << std::string(width - filled, '.') << "] " << std::setw(3)
       << shown_percent_ << "%  " << std::fixed << std::setprecision(1)
       << static_cast<double>(done_bytes_) / 1e6 << " MB";
  std::cerr << line.str() << std::flush;
}

}  // namespace sluice::replay
