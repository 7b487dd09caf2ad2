#ifndef EARWITNESS_SERVER_HTTP_BRIDGE_H_
#define EARWITNESS_SERVER_HTTP_BRIDGE_H_

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/support/sync_stream.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"

namespace earwitness::http {

using Method = google::protobuf::MethodDescriptor;
using Message = google::protobuf::Message;

// The call at a path such as `/earwitness.v1.MemoryService/Ask`; null if the API has none.
const Method* FindMethod(std::string_view path);

enum class Codec { kJson, kProto };

// INVALID_ARGUMENT for bytes that are no request of the method.
absl::StatusOr<std::unique_ptr<Message>> Decode(const Method& method, Codec codec,
                                                std::string_view bytes);
absl::StatusOr<std::string> Encode(const Message& message, Codec codec);
// The refusal of a message over the daemon's limit.
absl::Status TooLarge();
// UNAUTHENTICATED for an `authorization` that gRPC's metadata cannot carry.
absl::Status CheckHeaderValue(std::string_view authorization);

// An error in the Connect protocol's JSON, and the HTTP status that goes with it.
std::string ErrorJson(const absl::Status& status);
int HttpStatusOf(const absl::Status& status);
// Whether the daemon said that the call is worth trying again soon.
bool SuggestsRetry(const absl::Status& status);

// One call of any method. One thread may write while another reads and then finishes.
class BridgedCall {
 public:
  BridgedCall(grpc::Channel& channel, const Method& method, const std::string& authorization,
              std::optional<absl::Duration> timeout = std::nullopt);
  // Cancels a call that has not finished.
  ~BridgedCall();

  // Once the call has ended these do nothing, and `Finish` says why.
  void Write(const Message& request);
  void WritesDone();
  void Cancel() { context_.TryCancel(); }

  // The next reply, which lasts until the one after; null at the end.
  const Message* Read();
  // Call after the end.
  absl::Status Finish();

 private:
  const std::string path_;
  const std::unique_ptr<Message> reply_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<Message, Message>> stream_;

  absl::Mutex mutex_;
  bool writable_ ABSL_GUARDED_BY(mutex_) = true;
  bool finished_ = false;
};

}  // namespace earwitness::http

#endif  // EARWITNESS_SERVER_HTTP_BRIDGE_H_
