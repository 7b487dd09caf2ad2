#ifndef EARWITNESS_SERVER_HTTP_GATEWAY_H_
#define EARWITNESS_SERVER_HTTP_GATEWAY_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/rpc/server.h"
#include "server/rpc/settings.h"

namespace earwitness::http {

// Checks all that can be checked of the gateway's settings without opening a port.
absl::Status CheckGatewaySettings(const Settings& settings);

// Serves the API and the page over HTTP. It has no handlers or access rules of its own: each call
// goes to the gRPC services, with the caller's token.
class Gateway {
 public:
  // The arguments must outlive the gateway.
  static absl::StatusOr<std::unique_ptr<Gateway>> Start(const Settings& settings, Store& store,
                                                        Server& server);
  // Stops the server first, so that streams end with their own status, and then the gateway.
  ~Gateway();

  // Such as `http://127.0.0.1:7380/`.
  const std::string& url() const;

 private:
  class Routes;

  explicit Gateway(std::unique_ptr<Routes> routes);

  const std::unique_ptr<Routes> routes_;
};

}  // namespace earwitness::http

#endif  // EARWITNESS_SERVER_HTTP_GATEWAY_H_
