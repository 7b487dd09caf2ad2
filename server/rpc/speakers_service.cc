#include "earwitness/v1/speakers.grpc.pb.h"
#include "models/models.h"
#include "server/rpc/call.h"
#include "server/rpc/services.h"
#include "server/speakers/people.h"

namespace earwitness {
namespace {

using grpc::ServerContext;

class SpeakersService final : public v1::SpeakersService::Service {
 public:
  explicit SpeakersService(Core& core)
      : core_(core), model_id_(core.models.voice_encoder().model_id()) {}

  grpc::Status EnrollSpeaker(ServerContext* context, const v1::EnrollSpeakerRequest* request,
                             v1::EnrollSpeakerResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return call.AsIngest([&]() -> absl::StatusOr<bool> {
        ASSIGN_OR_RETURN(*response, core_.ingest.Enroll(*request));
        return false;
      });
    });
  }

  grpc::Status ListSpeakers(ServerContext* context, const v1::ListSpeakersRequest* request,
                            v1::ListSpeakersResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return Reply(
          earwitness::ListSpeakers(core_.store, *request, call.caller().visibility(), model_id_),
          response);
    });
  }

  grpc::Status UpdateSpeaker(ServerContext* context, const v1::UpdateSpeakerRequest* request,
                             v1::UpdateSpeakerResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call&) {
      ASSIGN_OR_RETURN(*response, earwitness::UpdateSpeaker(core_.store, *request, model_id_));
      if (response->speaker().opted_out()) core_.streams.OnForgotten(request->space());
      return absl::OkStatus();
    });
  }

  grpc::Status MergeSpeakers(ServerContext* context, const v1::MergeSpeakersRequest* request,
                             v1::MergeSpeakersResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call&) {
      return Reply(earwitness::MergeSpeakers(core_.store, *request, model_id_), response);
    });
  }

  grpc::Status ReassignRecords(ServerContext* context, const v1::ReassignRecordsRequest* request,
                               v1::ReassignRecordsResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call&) {
      return Reply(earwitness::ReassignRecords(core_.store, *request, model_id_), response);
    });
  }

  grpc::Status DeleteSpeaker(ServerContext* context, const v1::DeleteSpeakerRequest* request,
                             v1::DeleteSpeakerResponse* /*response*/) override {
    return Serve(core_, *context, *request,
                 [&](const Call&) { return earwitness::DeleteSpeaker(core_.store, *request); });
  }

 private:
  Core& core_;
  const std::string model_id_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSpeakersService(Core& core) {
  return std::make_unique<SpeakersService>(core);
}

}  // namespace earwitness
