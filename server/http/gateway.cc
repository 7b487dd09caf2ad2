#include "server/http/gateway.h"

#include <httplib.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/access/tokens.h"
#include "server/http/bridge.h"
#include "server/http/handlers.h"
#include "server/http/listener.h"
#include "server/http/origins.h"
#include "server/rpc/address.h"
#include "storage/cluster/cluster.h"

namespace earwitness::http {
namespace {

using httplib::Request;
using httplib::Response;
using Handled = httplib::Server::HandlerResponse;

// The largest message, with its bytes in base64.
constexpr size_t kMostBodyBytes = kMaxMessageBytes / 3 * 4 + (64 << 10);

std::string ContentPolicy(const Settings& settings) {
  return absl::StrCat(
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
      "media-src 'self' blob:; font-src 'self'; connect-src 'self'; manifest-src 'self'; "
      "worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors ",
      settings.http_ingress.empty() ? "'none'" : "'self'");
}

// Gives a body to the errors that the HTTP library finds by itself.
Handled Explain(const Request& /*request*/, Response& response) {
  // Only an error that is `Handled` is sure to be sent with its length.
  if (!response.body.empty()) return Handled::Handled;
  const int code = response.status;
  ReplyWithError(code == httplib::PayloadTooLarge_413
                     ? TooLarge()
                     : absl::InvalidArgumentError("the HTTP request is malformed or cut off"),
                 response, code);
  return Handled::Handled;
}

}  // namespace

class Gateway::Routes {
 public:
  Routes(const Settings& settings, Store& store, Server& server, std::unique_ptr<Listener> listener)
      : settings_(settings),
        store_(store),
        server_(server),
        channel_(server.Connect()),
        listener_(std::move(listener)) {
    httplib::Server& http = listener_->routes();
    http.set_payload_max_length(kMostBodyBytes);
    http.set_default_headers({{"Content-Security-Policy", ContentPolicy(settings)},
                              {"X-Content-Type-Options", "nosniff"},
                              {"Referrer-Policy", "same-origin"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Vary", "Origin"}});
    http.set_error_handler(Explain);
    http.set_pre_routing_handler([this](const Request& request, Response& response) {
      const absl::StatusOr<Handled> handled = Screen(request, response);
      if (!handled.ok()) ReplyWithError(handled.status(), response);
      return handled.value_or(Handled::Handled);
    });
    // Screen has answered every other request, so no pattern runs on a long path.
    http.Post(".*", [this](const Request& request, Response& response) {
      ServeCall(channel_, request, response);
    });
    http.WebSocket(
        ".*",
        [this](const Request& request, httplib::ws::WebSocket& socket) {
          const std::string authorization = SocketAuthorization(request);
          const absl::Status admitted = Admit(authorization);
          if (!admitted.ok()) return EndSocket(admitted, socket);
          ServeSocket(channel_, *FindMethod(request.path), authorization, socket);
        },
        ChooseSubprotocol);
    listener_->Start();
  }

  ~Routes() { server_.Stop(); }

  const std::string& url() const { return listener_->url(); }

 private:
  // The services check again. This spares the daemon reading a stranger's large message.
  absl::Status Admit(std::string_view authorization) const {
    RETURN_IF_ERROR(CheckHeaderValue(authorization));
    if (!Authenticate(store_, authorization).ok()) {
      // Another daemon may just have made the token.
      RETURN_IF_ERROR(Refresh(store_, "").status());
      RETURN_IF_ERROR(Authenticate(store_, authorization).status());
    }
    return server_.stopping() ? absl::UnavailableError("the daemon is stopping") : absl::OkStatus();
  }

  // Answers or refuses all that needs no body. What is left is a call that may go ahead.
  absl::StatusOr<Handled> Screen(const Request& request, Response& response) const {
    const bool reads = request.method == "GET" || request.method == "HEAD";
    if (reads && (request.path == "/healthz" || request.path == "/readyz")) {
      if (request.path == "/readyz") RETURN_IF_ERROR(server_.CheckReady());
      response.set_content("ok\n", "text/plain");
      return Handled::Handled;
    }
    RETURN_IF_ERROR(CheckOrigin(settings_, TokensRequired(store_), request, response));
    const Method* method = FindMethod(request.path);
    if (method == nullptr) {
      if (!reads) {
        return absl::NotFoundError(
            "there is no such call; a path is such as /earwitness.v1.MemoryService/Ask");
      }
      RETURN_IF_ERROR(ServePage(settings_.http_page_dir, request, response));
      return Handled::Handled;
    }
    if (request.method == "OPTIONS") {
      response.status = httplib::NoContent_204;
      return Handled::Handled;
    }
    const bool socket = method->client_streaming();
    if (httplib::detail::is_websocket_upgrade(request) ? !socket
                                                       : socket || request.method != "POST") {
      response.set_header("Allow", socket ? "GET, OPTIONS" : "POST, OPTIONS");
      ReplyWithError(absl::UnimplementedError(absl::StrCat(
                         method->name(), socket ? " needs a WebSocket" : " needs a POST")),
                     response, httplib::MethodNotAllowed_405);
      return Handled::Handled;
    }
    // A browser cannot read why an upgrade was refused, so a socket is told in a frame.
    if (!socket) RETURN_IF_ERROR(Admit(request.get_header_value("Authorization")));
    return Handled::Unhandled;
  }

  const Settings& settings_;
  Store& store_;
  Server& server_;
  const std::shared_ptr<grpc::Channel> channel_;
  // Last, so that its connections end before the rest does.
  const std::unique_ptr<Listener> listener_;
};

absl::Status CheckGatewaySettings(const Settings& settings) {
  if (settings.http_listen.empty()) {
    if (settings.http_allow_origins.empty() && settings.http_ingress.empty() &&
        settings.http_page_dir.empty()) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError("the other --http flags need --http-listen HOST:PORT");
  }
  if (IsUnixAddress(settings.http_listen) || !CheckAddress(settings.http_listen).ok()) {
    return absl::InvalidArgumentError(absl::StrCat("--http-listen is '", settings.http_listen,
                                                   "'; write it like 127.0.0.1:7380"));
  }
  return CheckOriginSettings(settings);
}

absl::StatusOr<std::unique_ptr<Gateway>> Gateway::Start(const Settings& settings, Store& store,
                                                        Server& server) {
  ASSIGN_OR_RETURN(std::unique_ptr<Listener> listener, Listener::Bind(settings));
  return std::unique_ptr<Gateway>(
      new Gateway(std::make_unique<Routes>(settings, store, server, std::move(listener))));
}

Gateway::Gateway(std::unique_ptr<Routes> routes) : routes_(std::move(routes)) {}

Gateway::~Gateway() = default;

const std::string& Gateway::url() const { return routes_->url(); }

}  // namespace earwitness::http
