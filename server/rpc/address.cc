#include "server/rpc/address.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace earwitness {
namespace {

std::string_view SocketPath(std::string_view address) {
  return absl::StripPrefix(absl::StripPrefix(address, "unix:"), "//");
}

}  // namespace

bool IsUnixAddress(std::string_view address) { return address.starts_with("unix:"); }

bool IsLocalAddress(std::string_view address) {
  if (IsUnixAddress(address)) return true;
  const std::string host(address.substr(0, address.rfind(':')));
  in_addr ipv4{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ipv4) == 1 && ntohl(ipv4.s_addr) >> 24 == 127);
}

absl::Status CheckAddress(std::string_view address) {
  if (IsUnixAddress(address)) {
    const size_t length = SocketPath(address).size();
    if (length > 0 && length < sizeof(sockaddr_un::sun_path)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("the socket path of ", address,
                                                   " must have 1 to ",
                                                   sizeof(sockaddr_un::sun_path) - 1, " bytes"));
  }
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon != 0 && colon != std::string_view::npos &&
      absl::SimpleAtoi(address.substr(colon + 1), &port) && port >= 0 && port <= UINT16_MAX) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("'", address, "' is not an address; write 127.0.0.1:7373 or unix:/path"));
}

absl::Status CheckSocketFree(std::string_view address) {
  if (!IsUnixAddress(address)) return absl::OkStatus();
  sockaddr_un target{.sun_family = AF_UNIX};
  SocketPath(address).copy(target.sun_path, sizeof(target.sun_path) - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool served =
      connect(probe, reinterpret_cast<const sockaddr*>(&target), sizeof(target)) == 0 ||
      errno == EAGAIN;
  close(probe);
  if (!served) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("another daemon is listening on ", address,
                                                    "; stop it, or choose another --listen"));
}

}  // namespace earwitness
