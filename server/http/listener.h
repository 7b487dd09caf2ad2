#ifndef EARWITNESS_SERVER_HTTP_LISTENER_H_
#define EARWITNESS_SERVER_HTTP_LISTENER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/rpc/settings.h"

namespace httplib {
class Server;
}

namespace earwitness::http {

// The HTTP library's server on one port, with TLS if the settings have it. It adds three things: a
// thread for each connection, since streams hold theirs for hours; connections that one thread may
// read while another writes; and a stop that no client can hold up.
class Listener {
 public:
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const Settings& settings);
  // Gives the open connections a moment to finish, and closes them.
  virtual ~Listener() = default;

  // Set these up before `Start`.
  virtual httplib::Server& routes() = 0;
  virtual void Start() = 0;
  virtual const std::string& url() const = 0;
};

}  // namespace earwitness::http

#endif  // EARWITNESS_SERVER_HTTP_LISTENER_H_
