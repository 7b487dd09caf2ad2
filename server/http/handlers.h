#ifndef EARWITNESS_SERVER_HTTP_HANDLERS_H_
#define EARWITNESS_SERVER_HTTP_HANDLERS_H_

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/http/bridge.h"

namespace httplib {
struct Request;
struct Response;
namespace ws {
class WebSocket;
}
}  // namespace httplib

namespace earwitness::http {

// post_call.cc

// Serves the POST of a unary or server-streaming call, which the request's path must name.
void ServeCall(const std::shared_ptr<grpc::Channel>& channel, const httplib::Request& request,
               httplib::Response& response);
// With no `http_status`, that of the error's code.
void ReplyWithError(const absl::Status& status, httplib::Response& response, int http_status = 0);

// socket_call.cc

// Picks from the subprotocols that a client offers, and never the one that holds its token.
std::string ChooseSubprotocol(const std::vector<std::string>& offered);
// From the header, or from a subprotocol, which is all that a browser can set.
std::string SocketAuthorization(const httplib::Request& request);
// Serves a two-way stream until it ends.
void ServeSocket(const std::shared_ptr<grpc::Channel>& channel, const Method& method,
                 const std::string& authorization, httplib::ws::WebSocket& socket);
// Sends the last frame, and closes.
void EndSocket(const absl::Status& status, httplib::ws::WebSocket& socket);

// page_files.cc

// Serves a file of the page, from `folder` or, if that is empty, from the program itself.
absl::Status ServePage(const std::filesystem::path& folder, const httplib::Request& request,
                       httplib::Response& response);

}  // namespace earwitness::http

#endif  // EARWITNESS_SERVER_HTTP_HANDLERS_H_
