#ifndef EARWITNESS_TESTS_E2E_API_H_
#define EARWITNESS_TESTS_E2E_API_H_

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "earwitness/v1/admin.pb.h"
#include "earwitness/v1/memory.pb.h"
#include "earwitness/v1/speakers.pb.h"
#include "tests/e2e/daemon.h"

namespace earwitness::testing {

void ParseText(std::string_view text, google::protobuf::Message& message);

// A message from its text format.
template <typename Message>
Message Proto(std::string_view text) {
  Message message;
  ParseText(text, message);
  return message;
}

// A clip of tests/fixtures, as the API takes it.
v1::Audio ClipAudio(std::string_view name);
// The same as 16 kHz ENCODING_PCM_S16LE bytes.
std::string ClipPcm(std::string_view name);
std::string SilencePcm(double seconds);

// A `Listen` call, open until `Finish`. Destroying it before that drops the connection.
class Listening {
 public:
  Listening(const std::shared_ptr<grpc::Channel>& channel, const std::string& token);
  ~Listening();

  bool Send(const v1::ListenRequest& request);
  bool Send(std::string_view request) { return Send(Proto<v1::ListenRequest>(request)); }
  bool SendAudio(std::string_view bytes);
  // Reads until a reply of this kind comes; null if the stream ends first.
  const v1::ListenResponse* Await(v1::ListenResponse::EventCase kind);
  // Says that nothing more will be sent, and reads to the end.
  absl::Status Finish();
  // Reads until the daemon ends the stream.
  absl::Status Wait();

  // Of what has been read so far.
  const std::vector<v1::ListenResponse>& replies() const { return replies_; }
  std::vector<v1::Record> records() const;

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::ListenRequest, v1::ListenResponse>> stream_;
  std::vector<v1::ListenResponse> replies_;
};

// The API over plain gRPC, with none of the client library between.
class Api {
 public:
  explicit Api(const Daemon& daemon, std::string token = "");
  explicit Api(std::shared_ptr<grpc::Channel> channel, std::string token = "");

  // Calls the unary method that takes this type of request.
  absl::Status Call(const google::protobuf::Message& request,
                    google::protobuf::Message& response) const;
  template <typename Response>
  absl::StatusOr<Response> Call(const google::protobuf::Message& request) const {
    Response response;
    RETURN_IF_ERROR(Call(request, response));
    return response;
  }
  // Calls any method by its name, with a request in text format, and drops the replies.
  absl::Status Try(std::string_view method, std::string_view request) const;
  // Calls the method that gives `Response`, with a request in text format.
  template <typename Response>
  absl::StatusOr<Response> Get(std::string_view request) const {
    Response response;
    RETURN_IF_ERROR(Call(*RequestFor(response, request), response));
    return response;
  }

  // Opens a stream, and sends `start`, which is a ListenStart in text format.
  std::unique_ptr<Listening> Listen(std::string_view start) const;
  // The first 1000.
  std::vector<v1::Record> Records(std::string_view space = "home") const;
  absl::StatusOr<std::vector<v1::ExportItem>> Export(std::string_view request) const;
  std::unique_ptr<grpc::ClientReader<v1::ExportResponse>> StartExport(
      std::string_view request, grpc::ClientContext& context) const;
  // Previews and confirms a ForgetTarget in text format; returns how many records went.
  absl::StatusOr<int> Forget(std::string_view target, std::string_view space = "home") const;
  absl::Status Enroll(std::string_view name, const std::vector<std::string>& clips,
                      std::string_view space = "home") const;

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

 private:
  static std::unique_ptr<google::protobuf::Message> RequestFor(
      const google::protobuf::Message& response, std::string_view text);

  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
};

// Every method of the API's services.
std::vector<const google::protobuf::MethodDescriptor*> AllMethods();

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_E2E_API_H_
