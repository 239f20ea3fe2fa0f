#pragma once

#include "protocol/wire/contact.hpp"

namespace sluice::internal::daemon {
/// The daemon's contact file, for as long as it is published.
class ContactFile {
 public:
  /// Throws rather than replace anything but the file of a daemon that has gone. If it cannot tell, because
  /// that daemon listens locally on another host, `must_succeed` decides.
  ContactFile(std::filesystem::path path, const Contact& contact, bool must_succeed);
  ContactFile(const ContactFile&) = delete;
  ContactFile& operator=(const ContactFile&) = delete;
  ~ContactFile();

 private:
  std::filesystem::path path_;
  std::string token_;
};

}  // namespace sluice::internal::daemon
