#include "client/cpp/routes.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// A page of 1,000 long records can pass gRPC's default of 4 MiB.
constexpr int kMaxReplyBytes = 64 << 20;
// Notices a dead peer within a minute and a half, where gRPC's default is never.
constexpr int kKeepaliveMs = 60'000;
// A restarted daemon is found again within a second, where gRPC backs off to two minutes.
constexpr int kFirstBackoffMs = 100;
constexpr int kMaxBackoffMs = 1000;
// Where there is another daemon to go to, a frozen one is left within the sum of these. The daemon
// allows a ping every 5 s.
constexpr int kFailoverPingMs = 6000;
constexpr int kFailoverAnswerMs = 4000;
constexpr std::chrono::seconds kShunTime(30);
// More than any space's name, and little enough for a header.
constexpr size_t kSpaceHeaderBytes = 256;

constexpr const char* kKeepToOne =
    R"({"loadBalancingConfig": [{"pick_first": {"shuffleAddressList": true}}]})";
constexpr const char* kAnyHealthy =
    R"({"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}})";

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return "";
  std::ifstream file(path);
  if (!file) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", path));
  std::ostringstream text;
  text << file.rdbuf();
  if (!absl::StrContains(text.view(), "-----BEGIN ")) {
    return absl::InvalidArgumentError(absl::StrCat(path, " is not a PEM file"));
  }
  return text.str();
}

bool IsSocket(std::string_view address) {
  return address.starts_with("unix:") || address.starts_with("unix-abstract:");
}

std::string_view HostOf(std::string_view address) { return address.substr(0, address.rfind(':')); }

bool MayBeSeveral(std::string_view address) {
  return !IsSocket(address) && !address.starts_with('[') &&
         HostOf(address).find_first_not_of("0123456789.") != address.npos;
}

bool IsOnThisMachine(std::string_view address) {
  if (IsSocket(address)) return true;
  const std::string_view host = HostOf(address);
  return host == "localhost" || host == "[::1]" ||
         (absl::StartsWith(host, "127.") && host.find_first_not_of("0123456789.") == host.npos);
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const Client::Options& options, std::string_view address) {
  if (options.certificate_file.empty() != options.key_file.empty()) {
    return absl::InvalidArgumentError("mutual TLS needs both a certificate and its key");
  }
  if (options.tls || !options.ca_file.empty() || !options.key_file.empty()) {
    grpc::SslCredentialsOptions tls;
    ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem(options.ca_file));
    ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadPem(options.certificate_file));
    ASSIGN_OR_RETURN(tls.pem_private_key, ReadPem(options.key_file));
    return grpc::SslCredentials(tls);
  }
  if (!options.token.empty() && !options.allow_plaintext_token && !IsOnThisMachine(address)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the token would travel to ", address,
                     " unencrypted; turn on TLS, or allow a plaintext token"));
  }
  return grpc::InsecureChannelCredentials();
}

absl::StatusOr<std::vector<std::string>> SplitAddresses(const std::string& text) {
  // gRPC's own lists have commas too.
  if (text.starts_with("ipv4:") || text.starts_with("ipv6:")) return std::vector{text};
  std::vector<std::string> addresses = absl::StrSplit(text, ',');
  for (std::string& address : addresses) {
    absl::StripAsciiWhitespace(&address);
    if (address.empty() || address.starts_with("http:") || address.starts_with("https:") ||
        address.starts_with('/')) {
      return absl::InvalidArgumentError(
          absl::StrCat("\"", address.empty() ? text : address,
                       "\" is not a gRPC address; write HOST:PORT or unix:/PATH, with commas "
                       "between several"));
    }
  }
  return addresses;
}

grpc::ChannelArguments ArgumentsFor(std::string_view address, bool has_others) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, has_others ? kFailoverPingMs : kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstBackoffMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kMaxBackoffMs);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (IsOnThisMachine(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (has_others) {
    arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kFailoverAnswerMs);
    arguments.SetInt("grpc.http2.ping_timeout_ms", kFailoverAnswerMs);
    // Despite its name, this is how long a connection may take.
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kFailoverAnswerMs);
  }
  return arguments;
}

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || absl::StrContains("-._~", c)) {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace

bool NeverConnected(const grpc::Status& status) {
  const std::string message = status.error_message();
  return message.starts_with("failed to connect to all addresses") ||
         message.starts_with("connections to all backends failing") ||
         message.starts_with("errors resolving");
}

void Route::Judge(const grpc::Status& status) {
  if (status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::DEADLINE_EXCEEDED) {
    shunned_until = std::chrono::steady_clock::now() + kShunTime;
  }
}

absl::StatusOr<Routes> Routes::Create(const Client::Options& options) {
  ASSIGN_OR_RETURN(const std::vector<std::string> addresses, SplitAddresses(options.address));
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the token holds a space or a character that is not ASCII");
  }
  Routes routes;
  routes.address_ = options.address;
  routes.token_ = options.token;
  for (const char* config : {kKeepToOne, kAnyHealthy}) {
    for (const std::string& address : addresses) {
      const bool several = MayBeSeveral(address);
      if (config == kAnyHealthy && !several) continue;
      ASSIGN_OR_RETURN(const auto credentials, Credentials(options, address));
      grpc::ChannelArguments arguments = ArgumentsFor(address, several || addresses.size() > 1);
      if (several) arguments.SetServiceConfigJSON(config);
      const auto channel = grpc::CreateCustomChannel(address, credentials, arguments);
      Route& route = *routes.routes_.emplace_back(std::make_unique<Route>());
      route.memory = v1::MemoryService::NewStub(channel);
      route.speakers = v1::SpeakersService::NewStub(channel);
      route.admin = v1::AdminService::NewStub(channel);
    }
  }
  return routes;
}

std::vector<Route*> Routes::InOrder() const {
  const auto now = std::chrono::steady_clock::now();
  std::vector<std::pair<std::chrono::steady_clock::time_point, size_t>> ranks;
  ranks.reserve(size());
  for (size_t i = 0; i < size(); ++i) {
    ranks.emplace_back(std::max(now, routes_[i]->shunned_until.load()), i);
  }
  std::ranges::sort(ranks);
  std::vector<Route*> order;
  order.reserve(size());
  for (const auto& rank : ranks) order.push_back(routes_[rank.second].get());
  return order;
}

void Routes::Prepare(grpc::ClientContext& context, std::string_view space) const {
  if (!token_.empty()) context.AddMetadata("authorization", absl::StrCat("Bearer ", token_));
  if (!space.empty()) {
    context.AddMetadata("earwitness-space", PercentEncoded(space.substr(0, kSpaceHeaderBytes)));
  }
}

absl::Status Routes::Convert(const grpc::Status& status) const {
  const std::string message = status.error_message();
  if (NeverConnected(status)) {
    // gRPC puts a failed connection's cause last, after several layers of context.
    const size_t last = message.rfind(": ");
    const std::string cause = message.starts_with("errors")
                                  ? "the name or port does not resolve"
                                  : message.substr(last == message.npos ? 0 : last + 2);
    return absl::UnavailableError(
        absl::StrCat("cannot reach the daemon at ", address_, " (", cause,
                     "); start earwitnessd, or check the address and the TLS settings"));
  }
  absl::Status converted(static_cast<absl::StatusCode>(status.error_code()), message);
  if (!status.error_details().empty()) {
    converted.SetPayload("type.googleapis.com/google.rpc.Status",
                         absl::Cord(std::string_view(status.error_details())));
  }
  return converted;
}

}  // namespace earwitness
