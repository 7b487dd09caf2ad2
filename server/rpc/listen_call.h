#ifndef EARWITNESS_SERVER_RPC_LISTEN_CALL_H_
#define EARWITNESS_SERVER_RPC_LISTEN_CALL_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include "earwitness/v1/listen.pb.h"

namespace earwitness {

struct Core;

// Serves one `Listen` call. The reactor holds no thread while it waits, and frees itself.
grpc::ServerBidiReactor<v1::ListenRequest, v1::ListenResponse>* StartListenCall(
    Core& core, grpc::CallbackServerContext& context);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_LISTEN_CALL_H_
