#include "tests/e2e/api.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/text_format.h"
#include "server/audio/decoder.h"

namespace earwitness::testing {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using grpc::internal::RpcMethod;

absl::Status Convert(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

void Prepare(grpc::ClientContext& context, const std::string& token) {
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(5));
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
}

const MethodDescriptor& FindMethod(absl::FunctionRef<bool(const MethodDescriptor&)> wanted) {
  for (const MethodDescriptor* method : AllMethods()) {
    if (wanted(*method)) return *method;
  }
  throw std::invalid_argument("the API has no such method");
}

std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor* type,
                                    std::string_view text) {
  std::unique_ptr<Message> message(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  ParseText(text, *message);
  return message;
}

// A channel of its own, which does not inherit the back-off of one to a daemon that has stopped.
std::shared_ptr<grpc::Channel> Connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

}  // namespace

void ParseText(std::string_view text, Message& message) {
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
}

std::vector<const MethodDescriptor*> AllMethods() {
  std::vector<const MethodDescriptor*> methods;
  for (const auto* file : {v1::ForgetRequest::descriptor()->file(),
                           v1::Speaker::descriptor()->file(), v1::Token::descriptor()->file()}) {
    for (int s = 0; s < file->service_count(); ++s) {
      for (int m = 0; m < file->service(s)->method_count(); ++m)
        methods.push_back(file->service(s)->method(m));
    }
  }
  return methods;
}

v1::Audio ClipAudio(std::string_view name) {
  v1::Audio audio;
  audio.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
  audio.mutable_content()->set_data(ReadFile(Clip(name)));
  return audio;
}

std::string ClipPcm(std::string_view name) {
  const std::vector<float> samples = DecodeClip(ClipAudio(name), absl::Minutes(1)).value();
  std::string bytes;
  for (const float sample : samples) {
    const auto value = static_cast<int16_t>(sample * 32767);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }
  return bytes;
}

std::string SilencePcm(double seconds) {
  std::string bytes(2 * static_cast<size_t>(seconds * kTimelineRateHz), '\0');
  return bytes;
}

Listening::Listening(const std::shared_ptr<grpc::Channel>& channel, const std::string& token) {
  Prepare(context_, token);
  stream_.reset(
      grpc::internal::ClientReaderWriterFactory<v1::ListenRequest, v1::ListenResponse>::Create(
          channel.get(),
          RpcMethod("/earwitness.v1.MemoryService/Listen", RpcMethod::BIDI_STREAMING), &context_));
}

Listening::~Listening() { context_.TryCancel(); }

bool Listening::Send(const v1::ListenRequest& request) { return stream_->Write(request); }

bool Listening::SendAudio(std::string_view bytes) {
  v1::ListenRequest request;
  request.mutable_audio()->set_data(bytes);
  return Send(request);
}

const v1::ListenResponse* Listening::Await(v1::ListenResponse::EventCase kind) {
  for (v1::ListenResponse reply; stream_->Read(&reply);) {
    if (replies_.emplace_back(reply).event_case() == kind) return &replies_.back();
  }
  return nullptr;
}

absl::Status Listening::Finish() {
  stream_->WritesDone();
  return Wait();
}

absl::Status Listening::Wait() {
  Await(v1::ListenResponse::EVENT_NOT_SET);
  return Convert(stream_->Finish());
}

std::vector<v1::Record> Listening::records() const {
  std::vector<v1::Record> records;
  for (const v1::ListenResponse& reply : replies_) {
    if (reply.has_stored()) records.push_back(reply.stored().record());
  }
  return records;
}

Api::Api(const Daemon& daemon, std::string token)
    : Api(Connect(daemon.address()), std::move(token)) {}

Api::Api(std::shared_ptr<grpc::Channel> channel, std::string token)
    : channel_(std::move(channel)), token_(std::move(token)) {}

absl::Status Api::Call(const Message& request, Message& response) const {
  const MethodDescriptor& method =
      FindMethod([&](const auto& m) { return m.input_type() == request.GetDescriptor(); });
  const std::string path = absl::StrCat("/", method.service()->full_name(), "/", method.name());
  grpc::ClientContext context;
  Prepare(context, token_);
  return Convert(grpc::internal::BlockingUnaryCall<Message, Message, google::protobuf::MessageLite,
                                                   google::protobuf::MessageLite>(
      channel_.get(), RpcMethod(path.c_str(), RpcMethod::NORMAL_RPC), &context, request,
      &response));
}

absl::Status Api::Try(std::string_view name, std::string_view request) const {
  if (name == "Export") return Export(request).status();
  if (name == "Listen") return Listen(request)->Finish();
  if (name == "Watch") {
    grpc::ClientContext context;
    Prepare(context, token_);
    const auto reader =
        absl::WrapUnique(grpc::internal::ClientReaderFactory<v1::WatchResponse>::Create(
            channel_.get(),
            RpcMethod("/earwitness.v1.MemoryService/Watch", RpcMethod::SERVER_STREAMING), &context,
            Proto<v1::WatchRequest>(request)));
    v1::WatchResponse first;
    return reader->Read(&first) ? absl::OkStatus() : Convert(reader->Finish());
  }
  const MethodDescriptor& method = FindMethod([&](const auto& m) { return m.name() == name; });
  return Call(*NewMessage(method.input_type(), request), *NewMessage(method.output_type(), ""));
}

std::unique_ptr<Message> Api::RequestFor(const Message& response, std::string_view text) {
  return NewMessage(FindMethod([&](const auto& m) {
                      return m.output_type() == response.GetDescriptor();
                    }).input_type(),
                    text);
}

std::unique_ptr<Listening> Api::Listen(std::string_view start) const {
  auto stream = std::make_unique<Listening>(channel_, token_);
  stream->Send(absl::StrCat("start {", start, "}"));
  return stream;
}

std::vector<v1::Record> Api::Records(std::string_view space) const {
  const auto page =
      Get<v1::ListRecordsResponse>(absl::StrCat("page_size: 1000 space: '", space, "'"));
  EXPECT_OK(page);
  if (!page.ok()) return {};
  return {page->records().begin(), page->records().end()};
}

std::unique_ptr<grpc::ClientReader<v1::ExportResponse>> Api::StartExport(
    std::string_view request, grpc::ClientContext& context) const {
  Prepare(context, token_);
  return absl::WrapUnique(grpc::internal::ClientReaderFactory<v1::ExportResponse>::Create(
      channel_.get(), RpcMethod("/earwitness.v1.AdminService/Export", RpcMethod::SERVER_STREAMING),
      &context, Proto<v1::ExportRequest>(request)));
}

absl::StatusOr<std::vector<v1::ExportItem>> Api::Export(std::string_view request) const {
  grpc::ClientContext context;
  const auto reader = StartExport(request, context);
  std::vector<v1::ExportItem> items;
  for (v1::ExportResponse reply; reader->Read(&reply);) items.push_back(reply.item());
  RETURN_IF_ERROR(Convert(reader->Finish()));
  return items;
}

absl::StatusOr<int> Api::Forget(std::string_view target, std::string_view space) const {
  auto request =
      Proto<v1::ForgetRequest>(absl::StrCat("space: '", space, "' target {", target, "}"));
  ASSIGN_OR_RETURN(const auto preview, Call<v1::ForgetResponse>(request));
  request.set_confirmation(preview.confirmation());
  ASSIGN_OR_RETURN(const auto done, Call<v1::ForgetResponse>(request));
  return done.record_count();
}

absl::Status Api::Enroll(std::string_view name, const std::vector<std::string>& clips,
                         std::string_view space) const {
  v1::EnrollSpeakerRequest request;
  request.set_space(space);
  request.set_name(name);
  for (const std::string& clip : clips) *request.add_clips() = ClipAudio(clip);
  return Call<v1::EnrollSpeakerResponse>(request).status();
}

}  // namespace earwitness::testing
