#include "protocol/wire/control_connection.hpp"

#include <algorithm>
#include <thread>

#include "protocol/base/limits.hpp"
#include "protocol/base/units.hpp"

namespace sluice::internal {

EndpointReply ControlConnection::ask(const EndpointRequest& request, Time deadline) {
  send(request);
  return decode_endpoint_reply(socket_.await(limits::endpoint_reply_bytes, deadline));
}

ConnectReply find_daemon(const std::filesystem::path& contact_path, Duration wait_for,
                         const ConnectRequest& request) {
  using namespace std::chrono_literals;
  const Time deadline = now() + wait_for;
  for (;;) {
    std::string_view diagnosis;
    bool is_unreachable = false;
    try {
      const Contact contact = read_contact(contact_path);
      is_unreachable = !os::is_reachable(contact.control);
      diagnosis = "the file is stale: ";
      // A live daemon may be busy accepting another context.
      const Time time_limit = std::max(deadline, now() + 3s);
      ControlConnection connection(contact.control, contact.token, time_limit);
      return expect<ConnectReply>(connection.ask(request, time_limit));
    } catch (const Error& error) {
      const std::string where = "the contact file " + quote(contact_path.string());
      // A file from another host may be an old one, which a daemon that is starting here will replace.
      if (error.code() == Code::mismatch || error.code() == Code::stopped || error.code() == Code::invalid ||
          (is_unreachable && now() >= deadline)) {
        throw Error(error.code(), "cannot use ", where, ": ", error.what());
      }
      if (now() >= deadline) {
        throw Error(Code::connect, "found no daemon through ", where,
                    wait_for > 0s ? " within " + format_duration(wait_for) : "", ": ", diagnosis,
                    error.what(),
                    ". Start one with 'sluice serve', or name its contact file in SLUICE_CONTACT");
      }
    }
    std::this_thread::sleep_for(20ms);
  }
}

}  // namespace sluice::internal
