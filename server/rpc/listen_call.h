#ifndef EARWITNESS_SERVER_RPC_LISTEN_CALL_H_
#define EARWITNESS_SERVER_RPC_LISTEN_CALL_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/v1/listen.pb.h"

namespace earwitness {

struct Core;

// Serves one `Listen` call. The reactor holds no thread while it waits, and frees itself.
grpc::ServerBidiReactor<v1::ListenRequest, v1::ListenResponse>* StartListenCall(
    Core& core, grpc::CallbackServerContext& context);

// The devices that have a stream open to the space, on any daemon.
absl::StatusOr<std::vector<std::string>> ConnectedDevices(Core& core, std::string_view space);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_LISTEN_CALL_H_
