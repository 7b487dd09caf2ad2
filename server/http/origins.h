#ifndef EARWITNESS_SERVER_HTTP_ORIGINS_H_
#define EARWITNESS_SERVER_HTTP_ORIGINS_H_

#include "absl/status/status.h"
#include "server/rpc/settings.h"

namespace httplib {
struct Request;
struct Response;
}  // namespace httplib

namespace earwitness::http {

// INVALID_ARGUMENT for an allowed origin or an ingress address that is malformed.
absl::Status CheckOriginSettings(const Settings& settings);

// PERMISSION_DENIED for a request that some other site's page could have made a browser send: one
// from a foreign origin, or, on a daemon with no tokens, one for a foreign host name, as when a
// site points its own name at this machine. Gives an allowed origin its CORS headers.
absl::Status CheckOrigin(const Settings& settings, bool has_tokens, const httplib::Request& request,
                         httplib::Response& response);

}  // namespace earwitness::http

#endif  // EARWITNESS_SERVER_HTTP_ORIGINS_H_
