#include "daemon/storage/durability/atomic_file.hpp"

#include <algorithm>
#include <vector>

#include "protocol/base/units.hpp"

namespace sluice::internal::daemon {
namespace {

constexpr std::int64_t page_bytes = 4 * kib;

struct Patch {
  std::int64_t offset = 0;
  std::string_view bytes;
};

/// This is part of the journal's format: for each patch a line with its offset and size, and then its bytes.
std::vector<Patch> parse_patches(std::string_view text, std::int64_t file_bytes) {
  std::vector<Patch> patches;
  while (!text.empty()) {
    const std::size_t end = text.find('\n');
    const auto words = split_words(text.substr(0, end));
    if (end == std::string_view::npos || words.size() != 2)
      throw Error(Code::mismatch, "a line is not two numbers");
    text.remove_prefix(end + 1);
    const std::int64_t size = parse_integer(words[1], 1, std::min(std::ssize(text), file_bytes));
    patches.push_back({parse_integer(words[0], 0, file_bytes - size), text.substr(0, size)});
    text.remove_prefix(size);
  }
  return patches;
}

}  // namespace

AtomicFile::AtomicFile(const os::Descriptor& file)
    : file_(file), size_bytes_(file.size_bytes()), committed_bytes_(size_bytes_) {}

std::int64_t AtomicFile::pending_bytes() const { return std::ssize(pages_) * page_bytes; }

void AtomicFile::read(std::int64_t offset, std::span<char> out) const {
  const std::string stored = file_.read_at(offset, std::ssize(out));
  std::fill(std::ranges::copy(stored, out.begin()).out, out.end(), 0);
  const std::int64_t end = offset + std::ssize(out);
  for (auto page = pages_.lower_bound(round_down(offset, page_bytes)); page != pages_.lower_bound(end);
       ++page) {
    const std::int64_t first = std::max(offset, page->first);
    const std::int64_t count = std::min(end, page->first + std::ssize(page->second.current)) - first;
    if (count > 0) page->second.current.copy(&out[first - offset], count, first - page->first);
  }
}

void AtomicFile::write(std::int64_t offset, std::string_view bytes) {
  while (!bytes.empty() && offset < committed_bytes_) {
    const std::int64_t start = round_down(offset, page_bytes);
    const std::int64_t size = std::min(page_bytes, committed_bytes_ - start);
    Page& page = pages_[start];
    if (page.old.empty()) {
      page.old = file_.read_at(start, size);
      page.old.resize(size);
      page.current = page.old;
    }
    const auto count =
        static_cast<std::int64_t>(bytes.copy(&page.current[offset - start], start + size - offset));
    bytes.remove_prefix(count);
    offset += count;
  }
  if (bytes.empty()) return;
  file_.write_at(offset, bytes);
  size_bytes_ = std::max(size_bytes_, offset + std::ssize(bytes));
}

void AtomicFile::commit(std::int64_t size_bytes, const UndoLog& log) {
  if (size_bytes > size_bytes_) {
    file_.resize(size_bytes);
    size_bytes_ = size_bytes;
  }
  std::vector<Patch> changes;
  std::string saved;
  for (const auto& [start, page] : pages_) {
    const auto first = std::ranges::mismatch(page.old, page.current).in1 - page.old.begin();
    const auto end =
        page.old.rend() - std::mismatch(page.old.rbegin(), page.old.rend(), page.current.rbegin()).first;
    if (first >= end) continue;
    changes.push_back({start + first, std::string_view(page.current).substr(first, end - first)});
    saved.append(cat(start + first, ' ', end - first, '\n')).append(page.old, first, end - first);
  }
  if (!changes.empty()) log.save(saved);
  is_torn_ = true;
  for (const auto& [offset, bytes] : changes) file_.write_at(offset, bytes);
  if (log.sync) file_.sync();
  if (!changes.empty()) log.forget();
  is_torn_ = false;
  pages_.clear();
  committed_bytes_ = size_bytes;
}

void roll_back(const os::Descriptor& file, std::string_view saved) {
  std::vector<Patch> patches;
  if (const auto failure = attempt([&] { patches = parse_patches(saved, file.size_bytes()); }))
    throw Error(Code::mismatch, "the old bytes in its journal do not fit it: ", failure->message);
  for (const auto& [offset, bytes] : patches) file.write_at(offset, bytes);
}

}  // namespace sluice::internal::daemon
