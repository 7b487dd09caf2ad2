#include "earwitness/v1/admin.grpc.pb.h"
#include "models/models.h"
#include "server/access/tokens.h"
#include "server/records/export.h"
#include "server/rpc/call.h"
#include "server/rpc/export_call.h"
#include "server/rpc/services.h"
#include "server/rpc/status.h"
#include "server/spaces/spaces.h"

namespace earwitness {
namespace {

using grpc::ServerContext;

class AdminService final : public v1::AdminService::Service {
 public:
  explicit AdminService(Core& core) : core_(core) {}

  grpc::Status GetStatus(ServerContext* context, const v1::GetStatusRequest* request,
                         v1::GetStatusResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      *response = call.caller().IsOperator() ? ReportLoad(core_) : ReportSetup(core_);
      *response->mutable_caller() = RenderToken(call.caller().token());
      return absl::OkStatus();
    });
  }

  grpc::Status CreateSpace(ServerContext* context, const v1::CreateSpaceRequest* request,
                           v1::CreateSpaceResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      RETURN_IF_ERROR(
          earwitness::CreateSpace(core_.store, request->space(), call.caller().IsOperator()));
      return Reply(Describe(request->space().name()), response->mutable_space());
    });
  }

  grpc::Status GetSpace(ServerContext* context, const v1::GetSpaceRequest* request,
                        v1::GetSpaceResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call&) {
      return Reply(Describe(request->space()), response->mutable_space());
    });
  }

  grpc::Status ListSpaces(ServerContext* context, const v1::ListSpacesRequest* request,
                          v1::ListSpacesResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      const auto covered = [&](std::string_view space) { return call.caller().Covers(space); };
      return Reply(earwitness::ListSpaces(core_.store, *request, covered), response);
    });
  }

  grpc::Status UpdateSpace(ServerContext* context, const v1::UpdateSpaceRequest* request,
                           v1::UpdateSpaceResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      RETURN_IF_ERROR(earwitness::UpdateSpace(core_.store, *request, call.caller().IsOperator()));
      return Reply(Describe(request->space().name()), response->mutable_space());
    });
  }

  grpc::Status DeleteSpace(ServerContext* context, const v1::DeleteSpaceRequest* request,
                           v1::DeleteSpaceResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call&) {
      RETURN_IF_ERROR(core_.store.Delete(request->space(), request->keep_out()));
      core_.streams.OnForgotten(request->space());
      if (!request->keep_out()) return absl::OkStatus();
      ASSIGN_OR_RETURN(const auto revoked, RevokeTokensOfSpace(core_.store, request->space()));
      for (const uint64_t id : revoked) {
        core_.streams.OnRevoked(id);
        response->add_revoked_token_ids(FormatId(id));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status TeachSound(ServerContext* context, const v1::TeachSoundRequest* request,
                          v1::TeachSoundResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return call.AsIngest([&]() -> absl::StatusOr<bool> {
        ASSIGN_OR_RETURN(*response, core_.ingest.Teach(request->space(), request->time_zone(),
                                                       request->name(), request->clips()));
        return false;
      });
    });
  }

  grpc::Status DeleteSound(ServerContext* context, const v1::DeleteSoundRequest* request,
                           v1::DeleteSoundResponse* /*response*/) override {
    return Serve(core_, *context, *request,
                 [&](const Call&) { return earwitness::DeleteSound(core_.store, *request); });
  }

  grpc::Status CreateToken(ServerContext* context, const v1::CreateTokenRequest* request,
                           v1::CreateTokenResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      ASSIGN_OR_RETURN(*response,
                       earwitness::CreateToken(core_.store, call.caller(), request->token()));
      // The first token shuts out the streams that came in without one.
      core_.streams.OnRevoked(0);
      return absl::OkStatus();
    });
  }

  grpc::Status ListTokens(ServerContext* context, const v1::ListTokensRequest* request,
                          v1::ListTokensResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return Reply(earwitness::ListTokens(core_.store, call.caller(), *request), response);
    });
  }

  grpc::Status RevokeToken(ServerContext* context, const v1::RevokeTokenRequest* request,
                           v1::RevokeTokenResponse* /*response*/) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      RETURN_IF_ERROR(earwitness::RevokeToken(core_.store, call.caller(), request->id()));
      core_.streams.OnRevoked(ParseId(request->id()));
      return absl::OkStatus();
    });
  }

  grpc::Status Export(ServerContext* context, const v1::ExportRequest* request,
                      grpc::ServerWriter<v1::ExportResponse>* writer) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return StreamExport(core_, *context, call.caller(), *request, *writer);
    });
  }

  grpc::Status Restore(ServerContext* context, const v1::RestoreRequest* request,
                       v1::RestoreResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return call.AsIngest([&]() -> absl::StatusOr<bool> {
        ASSIGN_OR_RETURN(*response, earwitness::Restore(core_.store, *request));
        return false;
      });
    });
  }

  grpc::Status Purge(ServerContext* context, const v1::PurgeRequest* request,
                     v1::PurgeResponse* /*response*/) override {
    return Serve(core_, *context, *request, [&](const Call&) { return core_.store.Purge(); });
  }

  grpc::Status Backup(ServerContext* context, const v1::BackupRequest* request,
                      v1::BackupResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call&) {
      const auto cancelled = [&] { return core_.stopping || context->IsCancelled(); };
      ASSIGN_OR_RETURN(const int64_t bytes, core_.backups.Make(request->directory(), cancelled));
      response->set_size_bytes(bytes);
      return absl::OkStatus();
    });
  }

 private:
  absl::StatusOr<v1::Space> Describe(std::string_view name) const {
    ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, core_.store.Find(name));
    ASSIGN_OR_RETURN(const SpaceView view, space->Read());
    return RenderSpace(*view, core_.models.sound_tagger().model_id());
  }

  Core& core_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAdminService(Core& core) {
  return std::make_unique<AdminService>(core);
}

}  // namespace earwitness
