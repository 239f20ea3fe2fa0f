#include "daemon/file/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

namespace sluice::daemon {
namespace {

constexpr std::int64_t most_spooled_bytes = 64 * kib;

/// Not every shared file system has O_TMPFILE.
os::Descriptor nameless_file(std::string name) {
  name += ".spool-XXXXXX";
  os::Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (!file) throw os::system_error("cannot create " + quote(name));
  unlink(name.c_str());
  return file;
}

}  // namespace

void DiskSpool::add(const Write& write) {
  const std::int64_t size_bytes = write.range.count * size_of(file_.header().variables[write.variable].type);
  const std::string_view bytes(reinterpret_cast<const char*>(write.data), size_bytes);
  Entry& entry = entries_.emplace_back(
      Entry{write, write.within != nullptr ? std::optional(*write.within) : std::nullopt});
  if (memory_bytes_ + size_bytes <= most_spooled_bytes) {
    memory_bytes_ += size_bytes;
    entry.bytes = bytes;
    return;
  }
  entry.extent = {overflow_bytes_, size_bytes};
  overflow_bytes_ += size_bytes;
  keep_first(failure_, attempt([&] {
               if (!overflow_) overflow_ = nameless_file(file_.partial_path());
               overflow_.write_at(entry.extent.offset, bytes);
             }));
}

void DiskSpool::replay(std::int32_t variable) {
  raise_if(crew_.first_failure(failure_));
  std::vector<const Entry*> own;
  for (const Entry& entry : entries_) {
    if (entry.write.variable == variable) own.push_back(&entry);
  }
  const std::int64_t batches = -crew_.minimum({-std::ssize(own)}).front();
  for (std::int64_t i = 0; i < batches; ++i) {
    std::vector<Write> batch;
    std::string bytes;
    crew_.together([&] {
      if (i >= std::ssize(own)) return;
      const Entry& entry = *own[i];
      bytes = entry.extent.size > 0 ? overflow_.read_at(entry.extent.offset, entry.extent.size) : entry.bytes;
      if (std::ssize(bytes) < entry.extent.size) throw Error(Code::io, "its spool has been cut short");
      Write& write = batch.emplace_back(entry.write);
      write.data = reinterpret_cast<const std::byte*>(bytes.data());
      write.within = entry.within ? &*entry.within : nullptr;
    });
    file_.write(batch);
  }
}

}  // namespace sluice::daemon
