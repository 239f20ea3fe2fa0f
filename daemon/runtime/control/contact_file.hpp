#pragma once

#include "protocol/wire/contact.hpp"

namespace sluice::internal::daemon {
/// Writes the daemon's contact file, and removes it when destroyed.
class ContactFile {
 public:
  /// It replaces only the contact file of a daemon that has gone, and otherwise throws. If the other daemon
  /// listens locally on another host, its state is unknown, and the file is replaced only with
  /// `must_succeed`.
  ContactFile(std::filesystem::path path, const Contact& contact, bool must_succeed);
  ContactFile(const ContactFile&) = delete;
  ContactFile& operator=(const ContactFile&) = delete;
  ~ContactFile();

 private:
  std::filesystem::path path_;
  std::string token_;
};

}  // namespace sluice::internal::daemon
