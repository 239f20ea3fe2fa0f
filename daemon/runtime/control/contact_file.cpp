#include "daemon/runtime/control/contact_file.hpp"

#include "protocol/wire/control_connection.hpp"

namespace sluice::internal::daemon {

ContactFile::ContactFile(std::filesystem::path path, const Contact& contact, bool must_succeed)
    : path_(std::move(path)), token_(contact.token) {
  const std::string name = quote(path_.string());
  std::error_code error;
  if (std::filesystem::exists(path_, error) && !std::filesystem::is_empty(path_, error)) {
    Contact other;
    if (const auto failure = attempt([&] { other = read_contact(path_); }))
      throw Error(Code::exists, "will not replace ", name, ": ", failure->message,
                  ". Remove it, or set server.contact");
    if ((!must_succeed && !os::is_reachable(other.control)) || !attempt([&] { find_daemon(path_, {}); })) {
      throw Error(Code::exists, "another daemon is already serving at the contact file ", name,
                  "; end it with 'sluice stop', or set server.contact");
    }
  }
  if (path_.has_parent_path()) std::filesystem::create_directories(path_.parent_path(), error);
  write_contact(path_, contact);
}

ContactFile::~ContactFile() {
  attempt([&] {  // The file stays if another daemon has replaced it.
    if (read_contact(path_).token == token_) std::remove(path_.c_str());
  });
}

}  // namespace sluice::internal::daemon
