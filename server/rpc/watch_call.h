#ifndef EARWITNESS_SERVER_RPC_WATCH_CALL_H_
#define EARWITNESS_SERVER_RPC_WATCH_CALL_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include "earwitness/v1/memory.pb.h"
#include "server/rpc/call.h"

namespace earwitness {

// Streams new records until the client leaves or stops reading, its token is revoked or expires, or
// the daemon stops.
absl::Status StreamWatch(Core& core, grpc::ServerContext& context, const Caller& caller,
                         const v1::WatchRequest& request,
                         grpc::ServerWriter<v1::WatchResponse>& writer);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_WATCH_CALL_H_
