#include "server/http/origins.h"

#include <arpa/inet.h>
#include <httplib.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/rpc/address.h"

namespace earwitness::http {
namespace {

// The host and port of an origin; empty if it is none.
std::string_view AuthorityOf(std::string_view origin) {
  const size_t scheme = origin.find("://");
  return scheme == origin.npos ? "" : origin.substr(scheme + 3);
}

std::string_view WithoutPort(std::string_view authority) {
  return authority.ends_with(']') ? authority : authority.substr(0, authority.rfind(':'));
}

bool IsIpAddress(std::string_view host) {
  const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  in6_addr parsed{};
  return inet_pton(AF_INET, bare.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, bare.c_str(), &parsed) == 1;
}

bool IsLoopback(std::string_view host) {
  return host == "::1" || IsLocalAddress(absl::StrCat(absl::AsciiStrToLower(host), ":0"));
}

// An allowed origin as a browser would send it.
std::string Canonical(std::string_view origin) {
  const std::string lower = absl::AsciiStrToLower(absl::StripSuffix(origin, "/"));
  return std::string(absl::StripSuffix(lower, lower.starts_with("https:") ? ":443" : ":80"));
}

bool IsOwnHost(const Settings& settings, std::string_view authority) {
  const std::string_view host = WithoutPort(authority);
  // An address, unlike a name, cannot be pointed elsewhere.
  return (!IsUnixAddress(authority) && IsLoopback(host)) ||
         (IsIpAddress(host) && !IsLocalAddress(settings.http_listen)) ||
         std::ranges::any_of(settings.http_allow_origins, [&](const std::string& origin) {
           return absl::EqualsIgnoreCase(WithoutPort(AuthorityOf(Canonical(origin))), host);
         });
}

}  // namespace

absl::Status CheckOriginSettings(const Settings& settings) {
  for (const std::string& given : settings.http_allow_origins) {
    const std::string origin = Canonical(given);
    const std::string_view authority = AuthorityOf(origin);
    if (authority.empty() || authority.find_first_of("/*?#@ ") != authority.npos) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--http-allow-origin is '", given, "'; name one origin, such as https://app.example"));
    }
  }
  if (settings.http_ingress.empty() || IsIpAddress(settings.http_ingress)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("--http-ingress is '", settings.http_ingress,
                                                 "'; give the proxy's IP address, with no port"));
}

absl::Status CheckOrigin(const Settings& settings, bool has_tokens, const httplib::Request& request,
                         httplib::Response& response) {
  const std::string_view peer = absl::StripPrefix(request.remote_addr, "::ffff:");
  const bool by_ingress = !settings.http_ingress.empty() && peer == settings.http_ingress;
  if (!settings.http_ingress.empty() && !by_ingress && !IsLoopback(peer)) {
    return absl::PermissionDeniedError("this daemon is served only through its --http-ingress");
  }
  const std::string host = request.get_header_value("Host");
  if (!has_tokens && !by_ingress && !IsOwnHost(settings, host)) {
    return absl::PermissionDeniedError(
        "a daemon with no tokens refuses this Host; open it by its address, make a token, or name "
        "the site with --http-allow-origin");
  }
  if (!request.has_header("Origin")) return absl::OkStatus();
  const std::string origin = request.get_header_value("Origin");
  if (std::ranges::count(settings.http_allow_origins, origin, Canonical) > 0) {
    response.set_header("Access-Control-Allow-Origin", origin);
    response.set_header("Access-Control-Expose-Headers", "Content-Disposition, Retry-After");
    if (request.method != "OPTIONS") return absl::OkStatus();
    response.set_header("Access-Control-Allow-Methods", "POST");
    response.set_header("Access-Control-Allow-Headers",
                        "Authorization, Content-Type, Connect-Protocol-Version, "
                        "Connect-Timeout-Ms, Earwitness-Space");
    response.set_header("Access-Control-Max-Age", "7200");
    return absl::OkStatus();
  }
  const auto names_origin = [&](std::string_view authority) {
    return !authority.empty() && absl::EqualsIgnoreCase(authority, AuthorityOf(origin));
  };
  // A proxy may have replaced the Host that the browser sent.
  const bool same_by_proxy =
      (has_tokens || by_ingress) && (names_origin(request.get_header_value("X-Forwarded-Host")) ||
                                     request.get_header_value("Sec-Fetch-Site") == "same-origin");
  if (names_origin(host) || same_by_proxy) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "a page of another origin may not call this daemon; --http-allow-origin allows one");
}

}  // namespace earwitness::http
