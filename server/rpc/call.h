#ifndef EARWITNESS_SERVER_RPC_CALL_H_
#define EARWITNESS_SERVER_RPC_CALL_H_

#include <grpcpp/server_context.h>

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "google/protobuf/message.h"
#include "proto/support/status_macros.h"
#include "server/access/access.h"
#include "server/rpc/core.h"
#include "storage/cluster/cluster.h"

namespace earwitness {

// The caller, by the call's metadata.
absl::StatusOr<Caller> Identify(Core& core, const grpc::ServerContextBase& context);
// Checks the caller's rights and the space's rate. `space` is empty for a call that has none.
absl::Status Admit(Core& core, const Caller& caller, std::string_view method,
                   std::string_view space);
// Counts a call that began at `started`, and gives its status as gRPC sends it.
grpc::Status Conclude(Core& core, std::string_view method, absl::Duration started,
                      const absl::Status& status);

// One admitted call, as its handler sees it.
class Call {
 public:
  Call(Core& core, const grpc::ServerContext& context, Caller caller, std::string_view space,
       Moment began)
      : core_(core), context_(context), caller_(std::move(caller)), space_(space), began_(began) {}

  const Caller& caller() const { return caller_; }
  // For a call that only reads, before it sends what it has read anywhere but to its caller.
  // ABORTED if another daemon may have forgotten some of that; `Serve` then runs the call again.
  absl::Status CheckNothingForgotten() const;

  // Runs `task` on a question worker, unless too many wait or the client has gone by then.
  absl::Status AsQuestion(absl::FunctionRef<absl::Status()> task) const;
  // Runs `step` on the ingest workers for as long as it returns true, taking turns with other work.
  absl::Status AsIngest(absl::FunctionRef<absl::StatusOr<bool>()> step) const;

 private:
  absl::Status CheckWanted() const;

  Core& core_;
  const grpc::ServerContext& context_;
  const Caller caller_;
  const std::string_view space_;
  const Moment began_;
};

// Admits a call by the rule for its request's type, and runs `handle`. The space is the request's
// `space`, or the name in it.
grpc::Status Serve(Core& core, const grpc::ServerContext& context,
                   const google::protobuf::Message& request,
                   absl::FunctionRef<absl::Status(const Call&)> handle);

// Moves a handler's result into its response.
template <typename T>
absl::Status Reply(absl::StatusOr<T> result, T* response) {
  ASSIGN_OR_RETURN(*response, std::move(result));
  return absl::OkStatus();
}

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_CALL_H_
