#include "protocol/wire/contact.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"
#include "protocol/platform/os/descriptor.hpp"
#include "protocol/platform/os/environment.hpp"

namespace sluice::internal {
namespace {

constexpr std::string_view signature = "sluice-contact";
constexpr std::string_view contact_version = "1";
constexpr std::string_view usual_path = "sluice.contact";

}  // namespace

std::string format_contact(const Contact& contact) {
  return cat(signature, ' ', contact_version, "\nhost ", contact.control.host, "\nport ",
             contact.control.port, "\ntoken ", contact.token, "\nmachine ", contact.control.machine,
             "\nnetwork ", contact.control.network, '\n');
}

Contact parse_contact(std::string_view text) {
  std::map<std::string_view, std::string_view> entries;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    const std::string_view key = line.substr(0, line.find(' '));
    entries[key] = trim(line.substr(key.size()));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  const auto entry = [&](std::string_view key) {
    if (entries[key].empty())
      throw Error(Code::connect, "it is not a contact file: it has no '", key, "' line");
    return std::string(entries[key]);
  };
  if (entry(signature) != contact_version) {
    throw Error(Code::mismatch, "it has format version ", quote(entry(signature)),
                ", and this Sluice reads version ", contact_version);
  }
  const auto port = static_cast<std::int32_t>(parse_integer(entry("port"), 1, 65535));
  return {{entry("host"), port, std::string(entries["machine"]), std::string(entries["network"])},
          entry("token")};
}

std::string default_contact() {
  const std::string path = os::environment_value("SLUICE_CONTACT");
  return !path.empty() ? path : std::string(usual_path);
}

std::string default_contact_path() {
  const std::string contact = default_contact();
  return attached_configuration(contact) ? std::string(usual_path) : contact;
}

std::optional<std::string> attached_configuration(std::string_view contact) {
  constexpr std::string_view prefix = "attached:";
  if (contact.starts_with(prefix)) return std::string(contact.substr(prefix.size()));
  return contact == "attached" ? std::optional<std::string>("") : std::nullopt;
}

Contact read_contact(const std::filesystem::path& path) {
  return parse_contact(os::read_file(path, limits::contact_bytes));
}

void write_contact(const std::filesystem::path& path, const Contact& contact) {
  const std::filesystem::path draft = cat(path.string(), '.', getpid());
  os::Descriptor::open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600).write_at(0, format_contact(contact));
  if (rename(draft.c_str(), path.c_str()) != 0) {
    const Failure failure = os::system_error("cannot write " + quote(path.string())).failure();
    unlink(draft.c_str());
    throw Error(failure);
  }
}

}  // namespace sluice::internal
