#ifndef EARWITNESS_SERVER_RPC_EXPORT_CALL_H_
#define EARWITNESS_SERVER_RPC_EXPORT_CALL_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include "earwitness/v1/admin.pb.h"
#include "server/rpc/call.h"

namespace earwitness {

// Streams an export. A forget in its space cancels it, since gRPC may still hold items that a
// stalled client has not read; so do a revocation, a shutdown and a client that stops reading.
absl::Status StreamExport(Core& core, grpc::ServerContext& context, const Caller& caller,
                          const v1::ExportRequest& request,
                          grpc::ServerWriter<v1::ExportResponse>& writer);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_EXPORT_CALL_H_
