// Unary and server-streaming calls, in the Connect protocol or as lines of JSON.

#include <httplib.h>

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "earwitness/v1/admin.pb.h"
#include "google/protobuf/json/json.h"
#include "proto/support/status_macros.h"
#include "server/http/handlers.h"

namespace earwitness::http {
namespace {

// An envelope is a byte of flags, a big-endian length, and a message.
constexpr size_t kEnvelopeBytes = 5;
constexpr char kLastEnvelope = 2;

// How a call's messages are written.
struct Form {
  std::string_view content_type;
  Codec codec;
  bool enveloped;
};

constexpr Form kForms[] = {{"application/json", Codec::kJson, false},
                           {"application/proto", Codec::kProto, false},
                           {"application/connect+json", Codec::kJson, true},
                           {"application/connect+proto", Codec::kProto, true}};

const Form* FindForm(const Method& method, std::string_view header) {
  const std::string type =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(header.substr(0, header.find(';'))));
  for (const Form& form : kForms) {
    const bool fits =
        method.server_streaming() ? form.enveloped || form.codec == Codec::kJson : !form.enveloped;
    if (fits && form.content_type == type) return &form;
  }
  return nullptr;
}

std::string Envelope(char flags, std::string_view message) {
  std::string out(1, flags);
  for (int shift = 24; shift >= 0; shift -= 8) out += static_cast<char>(message.size() >> shift);
  return out.append(message);
}

absl::StatusOr<std::string_view> OpenEnvelope(std::string_view body) {
  const std::string_view message = body.substr(std::min(body.size(), kEnvelopeBytes));
  if (Envelope(0, message) == body) return message;
  return absl::InvalidArgumentError("the body must be one uncompressed envelope");
}

absl::StatusOr<std::optional<absl::Duration>> TimeoutOf(const httplib::Request& request) {
  if (!request.has_header("Connect-Timeout-Ms")) return std::nullopt;
  uint64_t ms = 0;
  if (absl::SimpleAtoi(request.get_header_value("Connect-Timeout-Ms"), &ms)) {
    return absl::Milliseconds(ms);
  }
  return absl::InvalidArgumentError("Connect-Timeout-Ms must be a whole number of milliseconds");
}

absl::StatusOr<std::shared_ptr<BridgedCall>> Begin(grpc::Channel& channel, const Method& method,
                                                   const Form& form,
                                                   const httplib::Request& request) {
  std::string_view body = request.body;
  if (form.enveloped) {
    ASSIGN_OR_RETURN(body, OpenEnvelope(body));
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Message> message, Decode(method, form.codec, body));
  ASSIGN_OR_RETURN(const std::optional<absl::Duration> timeout, TimeoutOf(request));
  auto call = std::make_shared<BridgedCall>(channel, method,
                                            request.get_header_value("Authorization"), timeout);
  call->Write(*message);
  call->WritesDone();
  return call;
}

absl::Status ServeUnary(BridgedCall& call, const Form& form, httplib::Response& response) {
  const Message* reply = call.Read();
  absl::StatusOr<std::string> body = absl::InternalError("the call gave no reply");
  if (reply != nullptr) body = Encode(*reply, form.codec);
  RETURN_IF_ERROR(call.Finish());
  RETURN_IF_ERROR(body.status());
  response.set_content(*std::move(body), std::string(form.content_type));
  return absl::OkStatus();
}

// The lines of an export are those of the file that `earwitness export` writes.
absl::StatusOr<std::string> JsonLine(const Message& reply) {
  const auto* exported = google::protobuf::DynamicCastMessage<v1::ExportResponse>(&reply);
  std::string line;
  if (exported == nullptr) {
    ASSIGN_OR_RETURN(line, Encode(reply, Codec::kJson));
  } else {
    RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(
        exported->item(), &line, {.preserve_proto_field_names = true}));
  }
  return line + "\n";
}

// Sends `reply` and all that follow it, and returns how the call ended.
absl::Status Relay(BridgedCall& call, const Message* reply, const Form& form,
                   httplib::DataSink& sink) {
  for (; reply != nullptr; reply = call.Read()) {
    ASSIGN_OR_RETURN(std::string piece,
                     form.enveloped ? Encode(*reply, form.codec) : JsonLine(*reply));
    if (form.enveloped) piece = Envelope(0, piece);
    if (!sink.write(piece.data(), piece.size())) return absl::CancelledError("the client has gone");
  }
  return call.Finish();
}

// What follows a stream's last message.
std::string Ending(const absl::Status& status, const Form& form) {
  const std::string json = status.ok() ? "{}" : absl::StrCat("{\"error\":", ErrorJson(status), "}");
  if (form.enveloped) return Envelope(kLastEnvelope, json);
  return status.ok() ? "" : json + "\n";
}

absl::Status ServeStream(std::shared_ptr<BridgedCall> call, const Form& form,
                         httplib::Response& response) {
  const Message* first = call->Read();
  if (first == nullptr) {
    RETURN_IF_ERROR(call->Finish());
    return absl::InternalError("the call gave no reply");
  }
  if (!form.enveloped && first->GetDescriptor() == v1::ExportResponse::descriptor()) {
    response.set_header("Content-Disposition", "attachment; filename=\"earwitness.jsonl\"");
  }
  // Or nginx would hold each message back.
  response.set_header("X-Accel-Buffering", "no");
  response.set_chunked_content_provider(
      std::string(form.enveloped ? form.content_type : "application/x-ndjson"),
      [call = std::move(call), first, &form](size_t /*offset*/, httplib::DataSink& sink) {
        const std::string ending = Ending(Relay(*call, first, form, sink), form);
        if (!ending.empty() && !sink.write(ending.data(), ending.size())) return false;
        sink.done();
        return true;
      });
  return absl::OkStatus();
}

}  // namespace

void ServeCall(const std::shared_ptr<grpc::Channel>& channel, const httplib::Request& request,
               httplib::Response& response) {
  const Method& method = *FindMethod(request.path);
  const Form* form = FindForm(method, request.get_header_value("Content-Type"));
  if (form == nullptr) {
    // This also stops a form on another site, which cannot send these types.
    return ReplyWithError(
        absl::InvalidArgumentError("send the header `Content-Type: application/json`"), response,
        httplib::UnsupportedMediaType_415);
  }
  response.status = httplib::OK_200;
  response.set_header("Cache-Control", "no-store");
  const auto serve = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(std::shared_ptr<BridgedCall> call, Begin(*channel, method, *form, request));
    return method.server_streaming() ? ServeStream(std::move(call), *form, response)
                                     : ServeUnary(*call, *form, response);
  };
  const absl::Status status = serve();
  if (status.ok()) return;
  if (!form->enveloped) return ReplyWithError(status, response);
  response.set_content(Ending(status, *form), std::string(form->content_type));
}

void ReplyWithError(const absl::Status& status, httplib::Response& response, int http_status) {
  response.status = http_status != 0 ? http_status : HttpStatusOf(status);
  if (absl::IsUnauthenticated(status)) response.set_header("WWW-Authenticate", "Bearer");
  if (SuggestsRetry(status)) response.set_header("Retry-After", "1");
  response.set_content(ErrorJson(status), "application/json");
}

}  // namespace earwitness::http
