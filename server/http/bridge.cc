#include "server/http/bridge.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/rpc_method.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "earwitness/rpc/errors.pb.h"
#include "google/protobuf/json/json.h"
#include "proto/support/status_macros.h"
#include "server/rpc/settings.h"

namespace earwitness::http {
namespace {

constexpr std::string_view kDetailsPayload = "type.googleapis.com/google.rpc.Status";
constexpr size_t kLongestPath = 128;
constexpr size_t kLongestCauseBytes = 400;

// By gRPC's code, as the Connect protocol has them.
constexpr std::array<int, 17> kHttpStatuses = {200, 499, 500, 400, 504, 404, 409, 403, 429,
                                               400, 409, 400, 501, 500, 503, 500, 401};

std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor* type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

rpc::Status DetailsOf(const absl::Status& status) {
  rpc::Status rich;
  if (!rich.ParseFromString(status.GetPayload(kDetailsPayload).value_or(absl::Cord()))) return {};
  return rich;
}

}  // namespace

const Method* FindMethod(std::string_view path) {
  if (path.size() > kLongestPath || !path.starts_with("/earwitness.v1.")) return nullptr;
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(path.substr(1), absl::MaxSplits('/', 1));
  const auto* service =
      google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(parts.first);
  return service == nullptr ? nullptr : service->FindMethodByName(parts.second);
}

absl::StatusOr<std::unique_ptr<Message>> Decode(const Method& method, Codec codec,
                                                std::string_view bytes) {
  std::unique_ptr<Message> request = NewMessage(method.input_type());
  absl::Status parsed;
  if (codec == Codec::kJson) {
    const std::string_view json =
        absl::StripAsciiWhitespace(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));
    if (!json.empty()) parsed = google::protobuf::json::JsonStringToMessage(json, request.get());
  } else if (!request->ParseFromString(bytes)) {
    parsed = absl::InvalidArgumentError("the protobuf is malformed");
  }
  if (!parsed.ok()) {
    // The parser pads its messages with spaces at random.
    const std::string cause = absl::StrJoin(
        absl::StrSplit(parsed.message().substr(0, kLongestCauseBytes), ' ', absl::SkipEmpty()),
        " ");
    return absl::InvalidArgumentError(
        absl::StrCat("the message is no ", method.input_type()->name(), ": ", cause));
  }
  if (request->ByteSizeLong() > kMaxMessageBytes) return TooLarge();
  return request;
}

absl::StatusOr<std::string> Encode(const Message& message, Codec codec) {
  if (codec == Codec::kProto) return message.SerializeAsString();
  std::string json;
  if (google::protobuf::json::MessageToJsonString(message, &json).ok()) return json;
  return absl::InternalError("the reply cannot be written as JSON; ask for it as protobuf");
}

absl::Status TooLarge() {
  return absl::ResourceExhaustedError(
      absl::StrCat("the message is over the limit of ", kMaxMessageBytes >> 20,
                   " MiB; send fewer turns, compress the audio, or stream it with Listen"));
}

absl::Status CheckHeaderValue(std::string_view authorization) {
  if (std::ranges::all_of(authorization, absl::ascii_isprint)) return absl::OkStatus();
  return absl::UnauthenticatedError("the token holds a character that no token has");
}

std::string ErrorJson(const absl::Status& status) {
  nlohmann::json error = {
      {"code", absl::IsCancelled(status)
                   ? "canceled"
                   : absl::AsciiStrToLower(absl::StatusCodeToString(status.code()))},
      {"message", status.message()}};
  const rpc::Status rich = DetailsOf(status);
  for (const google::protobuf::Any& detail : rich.details()) {
    error["details"].push_back(
        {{"type", absl::StripPrefix(detail.type_url(), "type.googleapis.com/")},
         {"value", absl::StrReplaceAll(absl::Base64Escape(detail.value()), {{"=", ""}})}});
  }
  return error.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
}

int HttpStatusOf(const absl::Status& status) {
  return kHttpStatuses.at(static_cast<size_t>(status.code()));
}

bool SuggestsRetry(const absl::Status& status) {
  const rpc::Status rich = DetailsOf(status);
  return std::ranges::any_of(rich.details(), [](const google::protobuf::Any& detail) {
    return detail.type_url().ends_with(".RetryInfo");
  });
}

BridgedCall::BridgedCall(grpc::Channel& channel, const Method& method,
                         const std::string& authorization, std::optional<absl::Duration> timeout)
    : path_(absl::StrCat("/", method.service()->full_name(), "/", method.name())),
      reply_(NewMessage(method.output_type())) {
  if (!authorization.empty()) context_.AddMetadata("authorization", authorization);
  if (timeout) context_.set_deadline(absl::ToChronoTime(absl::Now() + *timeout));
  // As a generated stub does. Every kind of call is a two-way stream underneath.
  using grpc::internal::RpcMethod;
  stream_.reset(grpc::internal::ClientReaderWriterFactory<Message, Message>::Create(
      &channel, RpcMethod(path_.c_str(), RpcMethod::BIDI_STREAMING), &context_));
}

BridgedCall::~BridgedCall() {
  if (finished_) return;
  Cancel();
  while (Read() != nullptr) {
  }
  Finish().IgnoreError();
}

void BridgedCall::Write(const Message& request) {
  const absl::MutexLock lock(mutex_);
  writable_ = writable_ && stream_->Write(request);
}

void BridgedCall::WritesDone() {
  const absl::MutexLock lock(mutex_);
  if (std::exchange(writable_, false)) stream_->WritesDone();
}

const Message* BridgedCall::Read() { return stream_->Read(reply_.get()) ? reply_.get() : nullptr; }

absl::Status BridgedCall::Finish() {
  const absl::MutexLock lock(mutex_);
  writable_ = false;
  finished_ = true;
  const grpc::Status result = stream_->Finish();
  absl::Status status(static_cast<absl::StatusCode>(result.error_code()), result.error_message());
  const std::string details = result.error_details();
  status.SetPayload(kDetailsPayload, absl::Cord(details));
  return status;
}

}  // namespace earwitness::http
