#include "server/rpc/call.h"

#include <spdlog/spdlog.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "earwitness/rpc/errors.pb.h"
#include "earwitness/v1/memory.pb.h"
#include "earwitness/v1/space.pb.h"
#include "proto/support/proto_time.h"
#include "server/access/tokens.h"
#include "utf8_range.h"

namespace earwitness {
namespace {

// gRPC drops a status that outgrows the client's limit on metadata.
constexpr size_t kLongestMessageBytes = 1024;
constexpr int kMostTriesOfARead = 5;

std::string SpaceOf(const google::protobuf::Message& request) {
  const auto* field = request.GetDescriptor()->FindFieldByName("space");
  if (field == nullptr) return "";
  const auto& reflection = *request.GetReflection();
  if (field->message_type() == nullptr) return reflection.GetString(request, field);
  return google::protobuf::DownCastMessage<v1::Space>(reflection.GetMessage(request, field)).name();
}

// Whether the call has one reply, which it makes anew each time, and changes nothing.
bool OnlyReads(std::string_view method, const google::protobuf::Message& request) {
  if (const auto* forget = google::protobuf::DynamicCastMessage<v1::ForgetRequest>(&request)) {
    return forget->confirmation().empty();
  }
  const std::optional<Need> need = NeedOf(method);
  return method == "GetSpace" ||
         ((need == Need::kRead || need == Need::kReadDelivery) && method != "Watch");
}

void AddDetail(rpc::Status& status, const google::protobuf::Message& detail) {
  google::protobuf::Any& any = *status.add_details();
  any.set_type_url(absl::StrCat("type.googleapis.com/google.rpc.", detail.GetDescriptor()->name()));
  any.set_value(detail.SerializeAsString());
}

grpc::Status WithDetails(const absl::Status& status) {
  // Messages quote a bounded part of their input, which may end within a character.
  std::string message(status.message().substr(0, kLongestMessageBytes));
  for (size_t valid = 0;
       (valid = utf8_range_ValidPrefix(message.data(), message.size())) < message.size();) {
    message[valid] = '?';
  }
  rpc::Status rich;
  rich.set_code(status.raw_code());
  rich.set_message(message);
  rpc::ErrorInfo info;
  info.set_domain("earwitness");
  info.set_reason(IsOverloaded(status) ? "OVERLOADED" : absl::StatusCodeToString(status.code()));
  AddDetail(rich, info);
  if (IsOverloaded(status)) {
    rpc::RetryInfo retry;
    *retry.mutable_retry_delay() = ToProto(absl::Milliseconds(500));
    AddDetail(rich, retry);
  }
  return {static_cast<grpc::StatusCode>(status.code()), message, rich.SerializeAsString()};
}

}  // namespace

absl::StatusOr<Caller> Identify(Core& core, const grpc::ServerContextBase& context) {
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return Authenticate(core.store, "");
  return Authenticate(core.store, {found->second.data(), found->second.size()});
}

absl::Status Admit(Core& core, const Caller& caller, std::string_view method,
                   std::string_view space) {
  RETURN_IF_ERROR(caller.Authorize(method, space));
  if (core.stopping) return absl::UnavailableError("the daemon is stopping");
  if (!space.empty()) RETURN_IF_ERROR(CheckSpaceName(space));
  // A call with no space counts against its token, under a key that no space can have.
  return core.rate_limiter.Admit(space.empty() ? absl::StrCat("*", caller.token_id()) : space,
                                 SystemClocks().Steady());
}

grpc::Status Conclude(Core& core, std::string_view method, absl::Duration started,
                      const absl::Status& status) {
  core.metrics.CountCall(method, status.code(), SystemClocks().Steady() - started);
  if (status.ok()) return grpc::Status::OK;
  if (IsOverloaded(status)) ++core.shed_calls;
  // Only the daemon's own faults are logged whole: other messages may quote what a client sent.
  if (absl::IsInternal(status) || absl::IsDataLoss(status)) {
    spdlog::error("{} failed: {}", method, status.ToString());
  } else {
    spdlog::debug("{} ended with {}", method, absl::StatusCodeToString(status.code()));
  }
  return WithDetails(status);
}

absl::Status Call::CheckWanted() const {
  return context_.IsCancelled() ? absl::CancelledError("the client has gone") : absl::OkStatus();
}

absl::Status Call::CheckNothingForgotten() const {
  ASSIGN_OR_RETURN(const Moment now, Refresh(core_.store, space_));
  return now.ForgotSince(began_) ? absl::AbortedError("records were forgotten") : absl::OkStatus();
}

absl::Status Call::AsQuestion(absl::FunctionRef<absl::Status()> task) const {
  ASSIGN_OR_RETURN(const Quota::Slot slot, core_.question_quota.Acquire(space_));
  absl::Status status;
  core_.question_workers.Run(space_, [&] {
    status = CheckWanted();
    if (status.ok()) status = task();
  });
  return status;
}

absl::Status Call::AsIngest(absl::FunctionRef<absl::StatusOr<bool>()> step) const {
  ASSIGN_OR_RETURN(const Quota::Slot slot, core_.ingest_quota.Acquire(space_));
  absl::StatusOr<bool> more = true;
  while (more.value_or(false)) {
    RETURN_IF_ERROR(CheckWanted());
    core_.ingest_workers.Run(space_, [&] { more = step(); });
  }
  return more.status();
}

grpc::Status Serve(Core& core, const grpc::ServerContext& context,
                   const google::protobuf::Message& request,
                   absl::FunctionRef<absl::Status(const Call&)> handle) {
  const absl::Duration started = SystemClocks().Steady();
  const std::string_view method = absl::StripSuffix(request.GetDescriptor()->name(), "Request");
  const std::string space = SpaceOf(request);
  const auto answer = [&](const Caller& caller, Moment began) -> absl::Status {
    const std::shared_ptr<Space> target = core.store.Find(space).value_or(nullptr);
    const int64_t failed_reads = target ? target->failed_reads() : 0;
    RETURN_IF_ERROR(handle(Call(core, context, caller, space, began)));
    return target ? target->CheckReadsSince(failed_reads) : absl::OkStatus();
  };
  const auto run = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(Moment before, Refresh(core.store, space));
    ASSIGN_OR_RETURN(const Caller caller, Identify(core, context));
    RETURN_IF_ERROR(Admit(core, caller, method, space));
    if (core.store.cluster() == nullptr || !OnlyReads(method, request))
      return answer(caller, before);
    // Another daemon's forget does not wait for this one's views, and this one may have been frozen
    // for any length of time. So it looks again before it replies.
    for (int tries = 1;; ++tries) {
      const int64_t failed_reads = core.store.cluster()->failed_reads();
      absl::Status status = answer(caller, before);
      if (absl::IsUnavailable(status)) return status;
      ASSIGN_OR_RETURN(const Moment now, Refresh(core.store, space));
      RETURN_IF_ERROR(Identify(core, context).status());
      // What it missed may have expired under it.
      const bool missed = absl::IsNotFound(status) && now.version != before.version && tries == 1;
      // A handler may have gone on without a record that it could not read.
      const bool failed = core.store.cluster()->failed_reads() != failed_reads;
      if (!now.ForgotSince(before) && !missed && !failed) return status;
      if (tries == kMostTriesOfARead) {
        return absl::UnavailableError(
            "the space kept changing while the reply was made; try again");
      }
      before = now;
    }
  };
  return Conclude(core, method, started, run());
}

}  // namespace earwitness
