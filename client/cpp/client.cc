#include "client/cpp/client.h"

#include <fstream>
#include <sstream>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "earwitness/v1/admin.grpc.pb.h"
#include "earwitness/v1/memory.grpc.pb.h"
#include "earwitness/v1/speakers.grpc.pb.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// A page of 1,000 long records can pass gRPC's default of 4 MiB.
constexpr int kMaxReplyBytes = 64 << 20;
// Notices a dead peer within a minute and a half, where gRPC's default is never.
constexpr int kKeepaliveMs = 60'000;
// A restarted daemon is found again within a second, where gRPC backs off to two minutes.
constexpr int kFirstBackoffMs = 100;
constexpr int kMaxBackoffMs = 1000;

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return "";
  std::ifstream file(path);
  if (!file) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", path));
  std::ostringstream text;
  text << file.rdbuf();
  if (!absl::StrContains(text.view(), "-----BEGIN ")) {
    return absl::InvalidArgumentError(absl::StrCat(path, " is not a PEM file"));
  }
  return text.str();
}

bool IsOnThisMachine(std::string_view address) {
  if (absl::StartsWith(address, "unix:") || absl::StartsWith(address, "unix-abstract:"))
    return true;
  const std::string_view host = address.substr(0, address.rfind(':'));
  return host == "localhost" || host == "[::1]" ||
         (absl::StartsWith(host, "127.") && host.find_first_not_of("0123456789.") == host.npos);
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const Client::Options& options) {
  if (options.certificate_file.empty() != options.key_file.empty()) {
    return absl::InvalidArgumentError("mutual TLS needs both a certificate and its key");
  }
  if (options.tls || !options.ca_file.empty() || !options.key_file.empty()) {
    grpc::SslCredentialsOptions tls;
    ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem(options.ca_file));
    ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadPem(options.certificate_file));
    ASSIGN_OR_RETURN(tls.pem_private_key, ReadPem(options.key_file));
    return grpc::SslCredentials(tls);
  }
  if (!options.token.empty() && !options.allow_plaintext_token &&
      !IsOnThisMachine(options.address)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the token would travel to ", options.address,
                     " unencrypted; turn on TLS, or allow a plaintext token"));
  }
  return grpc::InsecureChannelCredentials();
}

}  // namespace

// What every call to one daemon needs.
struct Endpoint {
  void Prepare(grpc::ClientContext& context) const {
    if (!token.empty()) context.AddMetadata("authorization", absl::StrCat("Bearer ", token));
  }

  absl::Status Convert(const grpc::Status& status) const {
    const std::string message = status.error_message();
    if (message.starts_with("failed to connect to all addresses") ||
        message.starts_with("errors resolving")) {
      // gRPC puts a failed connection's cause last, after several layers of context.
      const size_t last = message.rfind(": ");
      const std::string cause = message.starts_with("errors")
                                    ? "the name or port does not resolve"
                                    : message.substr(last == message.npos ? 0 : last + 2);
      return absl::UnavailableError(
          absl::StrCat("cannot reach the daemon at ", address, " (", cause,
                       "); start earwitnessd, or check the address and the TLS settings"));
    }
    absl::Status converted(static_cast<absl::StatusCode>(status.error_code()), message);
    if (!status.error_details().empty()) {
      converted.SetPayload("type.googleapis.com/google.rpc.Status",
                           absl::Cord(std::string_view(status.error_details())));
    }
    return converted;
  }

  std::string address;
  std::string token;
};

namespace {

class GrpcListenCall final : public ListenCall {
 public:
  GrpcListenCall(Endpoint endpoint, v1::MemoryService::Stub& stub)
      : endpoint_(std::move(endpoint)) {
    endpoint_.Prepare(context_);
    stream_ = stub.Listen(&context_);
  }

  bool Write(const v1::ListenRequest& request) override { return stream_->Write(request); }
  bool Read(v1::ListenResponse& response) override { return stream_->Read(&response); }
  void WritesDone() override { stream_->WritesDone(); }
  void Cancel() override { context_.TryCancel(); }
  absl::Status Finish() override { return endpoint_.Convert(stream_->Finish()); }

 private:
  const Endpoint endpoint_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::ListenRequest, v1::ListenResponse>> stream_;
};

}  // namespace

struct Client::Connection {
  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(Stub& stub,
                                grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, absl::Duration timeout) const {
    grpc::ClientContext context;
    endpoint.Prepare(context);
    context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
    Response response;
    RETURN_IF_ERROR(endpoint.Convert((stub.*method)(&context, request, &response)));
    return response;
  }

  Endpoint endpoint;
  std::unique_ptr<v1::MemoryService::Stub> memory;
  std::unique_ptr<v1::SpeakersService::Stub> speakers;
  std::unique_ptr<v1::AdminService::Stub> admin;
};

Client::Client(std::shared_ptr<const Connection> connection, absl::Duration timeout)
    : connection_(std::move(connection)), timeout_(timeout) {}

absl::StatusOr<Client> Client::Create(const Options& options) {
  if (options.address.empty() || absl::StartsWith(options.address, "http:") ||
      absl::StartsWith(options.address, "https:") || absl::StartsWith(options.address, "/")) {
    return absl::InvalidArgumentError(absl::StrCat(
        "\"", options.address, "\" is not a gRPC address; write HOST:PORT or unix:/PATH"));
  }
  for (const char c : options.token) {
    if (!absl::ascii_isgraph(c)) {
      return absl::InvalidArgumentError("the token holds a space or a character that is not ASCII");
    }
  }
  ASSIGN_OR_RETURN(const auto credentials, Credentials(options));
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstBackoffMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kMaxBackoffMs);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (IsOnThisMachine(options.address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto channel = grpc::CreateCustomChannel(options.address, credentials, arguments);
  return Client(std::make_shared<Connection>(
                    Endpoint{options.address, options.token}, v1::MemoryService::NewStub(channel),
                    v1::SpeakersService::NewStub(channel), v1::AdminService::NewStub(channel)),
                options.timeout);
}

Client Client::WithTimeout(absl::Duration timeout) const { return {connection_, timeout}; }

std::unique_ptr<ListenCall> Client::Listen() const {
  return std::make_unique<GrpcListenCall>(connection_->endpoint, *connection_->memory);
}

absl::Status Client::Export(const v1::ExportRequest& request,
                            const std::function<absl::Status(const v1::ExportItem&)>& take) const {
  grpc::ClientContext context;
  connection_->endpoint.Prepare(context);
  const auto stream = connection_->admin->Export(&context, request);
  for (v1::ExportResponse response; stream->Read(&response);)
    RETURN_IF_ERROR(take(response.item()));
  return connection_->endpoint.Convert(stream->Finish());
}

absl::Status Client::Watch(
    const v1::WatchRequest& request,
    const std::function<absl::Status(const v1::WatchResponse&)>& take) const {
  grpc::ClientContext context;
  connection_->endpoint.Prepare(context);
  const auto stream = connection_->memory->Watch(&context, request);
  for (v1::WatchResponse response; stream->Read(&response);) RETURN_IF_ERROR(take(response));
  return connection_->endpoint.Convert(stream->Finish());
}

#define EARWITNESS_UNARY_CALL(service, Name)                                                \
  absl::StatusOr<v1::Name##Response> Client::Name(const v1::Name##Request& request) const { \
    using Stub = decltype(Connection::service)::element_type;                               \
    return connection_->Call(*connection_->service, &Stub::Name, request, timeout_);        \
  }

EARWITNESS_UNARY_CALL(memory, AddTurns)
EARWITNESS_UNARY_CALL(memory, Ask)
EARWITNESS_UNARY_CALL(memory, Digest)
EARWITNESS_UNARY_CALL(memory, Search)
EARWITNESS_UNARY_CALL(memory, ListSessions)
EARWITNESS_UNARY_CALL(memory, GetSession)
EARWITNESS_UNARY_CALL(memory, ListRecords)
EARWITNESS_UNARY_CALL(memory, GetRecord)
EARWITNESS_UNARY_CALL(memory, UpdateRecord)
EARWITNESS_UNARY_CALL(memory, GetRecordAudio)
EARWITNESS_UNARY_CALL(memory, Forget)
EARWITNESS_UNARY_CALL(memory, CountRecords)
EARWITNESS_UNARY_CALL(memory, GetContext)
EARWITNESS_UNARY_CALL(memory, ListDevices)
EARWITNESS_UNARY_CALL(memory, PauseListening)
EARWITNESS_UNARY_CALL(memory, ClassifyTurn)
EARWITNESS_UNARY_CALL(speakers, EnrollSpeaker)
EARWITNESS_UNARY_CALL(speakers, ListSpeakers)
EARWITNESS_UNARY_CALL(speakers, UpdateSpeaker)
EARWITNESS_UNARY_CALL(speakers, MergeSpeakers)
EARWITNESS_UNARY_CALL(speakers, ReassignRecords)
EARWITNESS_UNARY_CALL(speakers, DeleteSpeaker)
EARWITNESS_UNARY_CALL(admin, GetStatus)
EARWITNESS_UNARY_CALL(admin, CreateSpace)
EARWITNESS_UNARY_CALL(admin, GetSpace)
EARWITNESS_UNARY_CALL(admin, ListSpaces)
EARWITNESS_UNARY_CALL(admin, UpdateSpace)
EARWITNESS_UNARY_CALL(admin, DeleteSpace)
EARWITNESS_UNARY_CALL(admin, TeachSound)
EARWITNESS_UNARY_CALL(admin, DeleteSound)
EARWITNESS_UNARY_CALL(admin, CreateToken)
EARWITNESS_UNARY_CALL(admin, ListTokens)
EARWITNESS_UNARY_CALL(admin, RevokeToken)
EARWITNESS_UNARY_CALL(admin, Restore)
EARWITNESS_UNARY_CALL(admin, Purge)
EARWITNESS_UNARY_CALL(admin, Backup)

#undef EARWITNESS_UNARY_CALL

}  // namespace earwitness
