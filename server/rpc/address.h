#ifndef EARWITNESS_SERVER_RPC_ADDRESS_H_
#define EARWITNESS_SERVER_RPC_ADDRESS_H_

#include <string_view>

#include "absl/status/status.h"

namespace earwitness {

bool IsUnixAddress(std::string_view address);
// Whether only this machine can reach it.
bool IsLocalAddress(std::string_view address);

// INVALID_ARGUMENT unless it is `host:port` or `unix:path`.
absl::Status CheckAddress(std::string_view address);
// gRPC would unlink a Unix socket that another daemon serves, so look first.
absl::Status CheckSocketFree(std::string_view address);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_ADDRESS_H_
