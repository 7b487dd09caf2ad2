#include "client/cpp/client.h"

#include <algorithm>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "client/cpp/digest.h"
#include "client/cpp/routes.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// A second such call would add to what the first did.
template <typename Request>
constexpr bool kSentOnce =
    std::is_same_v<Request, v1::EnrollSpeakerRequest> ||
    std::is_same_v<Request, v1::TeachSoundRequest> ||
    std::is_same_v<Request, v1::CreateTokenRequest> || std::is_same_v<Request, v1::BackupRequest>;

template <typename Request>
std::string_view SpaceOf(const Request& request) {
  if constexpr (requires { request.space().name(); }) {
    return request.space().name();
  } else if constexpr (requires { request.space(); }) {
    return request.space();
  } else {
    return "";
  }
}

// Tries each route once, until one is not UNAVAILABLE.
grpc::Status FailOver(const Routes& routes, absl::FunctionRef<grpc::Status(Route&)> attempt) {
  grpc::Status failure;
  for (Route* route : routes.InOrder()) {
    grpc::Status status = attempt(*route);
    route->Judge(status);
    if (status.error_code() != grpc::UNAVAILABLE) return status;
    // What a daemon said tells more than a refused connection.
    if (failure.ok() || (NeverConnected(failure) && !NeverConnected(status))) failure = status;
  }
  return failure;
}

class GrpcListenCall final : public ListenCall {
 public:
  GrpcListenCall(std::shared_ptr<const Routes> routes, std::string_view space)
      : routes_(std::move(routes)), route_(*routes_->InOrder().front()) {
    routes_->Prepare(context_, space);
    stream_ = route_.memory->Listen(&context_);
  }

  bool Write(const v1::ListenRequest& request) override { return stream_->Write(request); }
  bool Read(v1::ListenResponse& response) override { return stream_->Read(&response); }
  void WritesDone() override { stream_->WritesDone(); }
  void Cancel() override { context_.TryCancel(); }
  absl::Status Finish() override {
    const grpc::Status status = stream_->Finish();
    // That is how a sound daemon closes an idle stream.
    if (status.error_code() != grpc::DEADLINE_EXCEEDED) route_.Judge(status);
    return routes_->Convert(status);
  }

 private:
  const std::shared_ptr<const Routes> routes_;
  Route& route_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::ListenRequest, v1::ListenResponse>> stream_;
};

}  // namespace

struct Client::Connection {
  using Send = absl::FunctionRef<grpc::Status(Route&, grpc::ClientContext&)>;

  absl::Status Call(std::string_view space, absl::Duration timeout, bool once, Send send) const {
    const absl::Time deadline = absl::Now() + timeout;
    const auto attempt = [&](Route& route, Send what) {
      grpc::ClientContext context;
      routes.Prepare(context, space);
      context.set_deadline(absl::ToChronoTime(deadline));
      return what(route, context);
    };
    if (!once || routes.size() == 1) {
      return routes.Convert(FailOver(routes, [&](Route& route) { return attempt(route, send); }));
    }
    // A read finds a daemon that has its database. Even a refusal shows that.
    const auto probe = [&](Route& route, grpc::ClientContext& context) {
      v1::GetSpaceRequest request;
      request.set_space(space.empty() ? std::string_view("home") : space);
      v1::GetSpaceResponse ignored;
      return route.admin->GetSpace(&context, request, &ignored);
    };
    Route* found = nullptr;
    grpc::Status status = FailOver(routes, [&](Route& route) {
      found = &route;
      return attempt(route, probe);
    });
    if (status.error_code() != grpc::UNAVAILABLE) {
      status = attempt(*found, send);
      found->Judge(status);
    }
    return routes.Convert(status);
  }

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(std::unique_ptr<Stub> Route::* stub,
                                grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, absl::Duration timeout) const {
    Response response;
    RETURN_IF_ERROR(Call(SpaceOf(request), timeout, kSentOnce<Request>,
                         [&](Route& route, grpc::ClientContext& context) {
                           return (*(route.*stub).*method)(&context, request, &response);
                         }));
    return response;
  }

  Routes routes;
};

Client::Client(std::shared_ptr<const Connection> connection, absl::Duration timeout)
    : connection_(std::move(connection)), timeout_(timeout) {}

absl::StatusOr<Client> Client::Create(const Options& options) {
  ASSIGN_OR_RETURN(Routes routes, Routes::Create(options));
  return Client(std::make_shared<Connection>(std::move(routes)), options.timeout);
}

Client Client::WithTimeout(absl::Duration timeout) const { return {connection_, timeout}; }

size_t Client::route_count() const { return connection_->routes.size(); }

std::unique_ptr<ListenCall> Client::Listen() const { return ListenIn(""); }

std::unique_ptr<ListenCall> Client::ListenIn(std::string_view space) const {
  return std::make_unique<GrpcListenCall>(
      std::shared_ptr<const Routes>(connection_, &connection_->routes), space);
}

absl::Status Client::Export(const v1::ExportRequest& request,
                            const std::function<absl::Status(const v1::ExportItem&)>& take) const {
  const Routes& routes = connection_->routes;
  absl::Status outcome;
  const grpc::Status status = FailOver(routes, [&](Route& route) {
    grpc::ClientContext context;
    routes.Prepare(context, request.space());
    const auto stream = route.admin->Export(&context, request);
    v1::ExportResponse response;
    if (!stream->Read(&response)) return stream->Finish();
    // Another daemon would begin again, so from here on a failure is final.
    do {
      outcome = take(response.item());
    } while (outcome.ok() && stream->Read(&response));
    if (outcome.ok()) outcome = routes.Convert(stream->Finish());
    return grpc::Status::OK;
  });
  return status.ok() ? outcome : routes.Convert(status);
}

absl::Status Client::Watch(
    const v1::WatchRequest& request,
    const std::function<absl::Status(const v1::WatchResponse&)>& take) const {
  const Routes& routes = connection_->routes;
  v1::WatchRequest resumed = request;
  absl::Status taken;
  while (true) {
    const absl::Time began = absl::Now();
    bool heard = false;
    const grpc::Status status = FailOver(routes, [&](Route& route) {
      grpc::ClientContext context;
      routes.Prepare(context, request.space());
      const auto stream = route.memory->Watch(&context, resumed);
      for (v1::WatchResponse response; stream->Read(&response);) {
        heard = true;
        resumed.set_cursor(response.cursor());
        taken = take(response);
        if (!taken.ok()) return grpc::Status::OK;
      }
      return stream->Finish();
    });
    RETURN_IF_ERROR(taken);
    // A daemon that failed earlier in a long round may be back by now.
    const bool again = heard && routes.size() > 1 && absl::Now() - began > absl::Seconds(1);
    if (status.error_code() != grpc::UNAVAILABLE || !again) {
      return routes.Convert(status);
    }
  }
}

absl::StatusOr<v1::AddTurnsResponse> Client::AddTurns(const v1::AddTurnsRequest& request) const {
  const auto send = [&](const v1::AddTurnsRequest& what) {
    return connection_->Call(&Route::memory, &v1::MemoryService::Stub::AddTurns, what, timeout_);
  };
  const auto has_id = [](const v1::Turn& turn) { return !turn.id().empty(); };
  if (route_count() == 1 || !request.request_id().empty() ||
      std::ranges::all_of(request.turns(), has_id)) {
    return send(request);
  }
  v1::AddTurnsRequest repeatable = request;
  repeatable.set_request_id(RandomId());
  return send(repeatable);
}

#define EARWITNESS_UNARY_CALL(service, Name)                                                \
  absl::StatusOr<v1::Name##Response> Client::Name(const v1::Name##Request& request) const { \
    using Stub = decltype(Route::service)::element_type;                                    \
    return connection_->Call(&Route::service, &Stub::Name, request, timeout_);              \
  }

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
