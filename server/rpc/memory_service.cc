#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "earwitness/v1/memory.grpc.pb.h"
#include "models/models.h"
#include "server/llm/llm_reader.h"
#include "server/recall/context.h"
#include "server/recall/inquiry.h"
#include "server/recall/planner/turn_kind.h"
#include "server/recall/recall.h"
#include "server/recall/search/reranking.h"
#include "server/recall/told/digest.h"
#include "server/records/forget.h"
#include "server/records/overview.h"
#include "server/records/records.h"
#include "server/rpc/call.h"
#include "server/rpc/listen_call.h"
#include "server/rpc/services.h"
#include "server/rpc/watch_call.h"
#include "server/spaces/pause.h"
#include "server/speakers/identify.h"

namespace earwitness {
namespace {

using grpc::ServerContext;

class MemoryService final
    : public v1::MemoryService::WithCallbackMethod_Listen<v1::MemoryService::Service> {
 public:
  explicit MemoryService(Core& core) : core_(core), contexts_(core.models) {}

  using WithCallbackMethod_Listen::Listen;
  grpc::ServerBidiReactor<v1::ListenRequest, v1::ListenResponse>* Listen(
      grpc::CallbackServerContext* context) override {
    return StartListenCall(core_, *context);
  }

  grpc::Status AddTurns(ServerContext* context, const v1::AddTurnsRequest* request,
                        v1::AddTurnsResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      RETURN_IF_ERROR(call.caller().AuthorizeRevival(request->include_forgotten()));
      const auto import = core_.ingest.AddTurns(*request, call.caller().visibility());
      RETURN_IF_ERROR(call.AsIngest([&] { return import->Step(); }));
      *response = import->TakeResponse();
      for (v1::Record& record : *response->mutable_records()) call.caller().Redact(record);
      return absl::OkStatus();
    });
  }

  grpc::Status Ask(ServerContext* context, const v1::AskRequest* request,
                   v1::AskResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      const v1::Audio* audio = request->has_audio() ? &request->audio() : nullptr;
      Inquiry inquiry(core_.models, *request, call.caller().visibility());
      bool declined = request->decline_llm();
      RETURN_IF_ERROR(Query(call, request->space(), audio, {.prosody = false, .sound = false},
                            [&](const SpaceView& view, const HeardQuery* heard) {
                              if (heard != nullptr) inquiry.Hear(*heard);
                              declined |= view->head().settings().policy().decline_llm();
                              return inquiry.Advance(view);
                            }));
      if (core_.llm && inquiry.told() != nullptr && !inquiry.done()) {
        RETURN_IF_ERROR(FinishWithLlm(call, *context, inquiry, request->space(), declined));
      } else if (!inquiry.done()) {
        RETURN_IF_ERROR(call.AsQuestion([&] { return Finish(inquiry, request->space()); }));
      }
      *response = inquiry.TakeResponse();
      if (response->has_abstention()) {
        const auto& name = v1::Abstention::Reason_Name(response->abstention().reason());
        core_.metrics.CountAbstention(absl::AsciiStrToLower(absl::StripPrefix(name, "REASON_")));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status Digest(ServerContext* context, const v1::DigestRequest* request,
                      v1::DigestResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return call.AsQuestion([&] {
        Digester digester(core_.models, *request);
        {
          ASSIGN_OR_RETURN(const SpaceView view, core_.store.Read(request->space()));
          RETURN_IF_ERROR(digester.Gather(view, call.caller().visibility()));
        }
        RETURN_IF_ERROR(digester.Weigh());
        ASSIGN_OR_RETURN(const SpaceView view, core_.store.Read(request->space()));
        *response = digester.Render(view);
        return absl::OkStatus();
      });
    });
  }

  grpc::Status Search(ServerContext* context, const v1::SearchRequest* request,
                      v1::SearchResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      const v1::Audio* audio = request->has_example() ? &request->example().audio() : nullptr;
      const v1::EvidenceKind kind = request->example().kind();
      const Ingest::Kinds kinds{
          .words = kind != v1::EVIDENCE_KIND_SPEAKER && kind != v1::EVIDENCE_KIND_SOUND,
          .voice = kind == v1::EVIDENCE_KIND_SPEAKER,
          .prosody = kind == v1::EVIDENCE_KIND_DELIVERY,
          .sound = kind == v1::EVIDENCE_KIND_SOUND};
      Reranking reranking;
      std::optional<HeardQuery> example;
      const auto search = [&](const SpaceView& view) {
        return Reply(core_.recall->Search(*request, view, call.caller().visibility(),
                                          example ? &*example : nullptr, &reranking),
                     response);
      };
      RETURN_IF_ERROR(Query(call, request->space(), audio, kinds,
                            [&](const SpaceView& view, const HeardQuery* heard) {
                              if (heard != nullptr) example = *heard;
                              return search(view);
                            }));
      if (!reranking.wanted()) return absl::OkStatus();
      return call.AsQuestion([&] {
        RETURN_IF_ERROR(reranking.Run(core_.models));
        ASSIGN_OR_RETURN(const SpaceView view, core_.store.Read(request->space()));
        return search(view);
      });
    });
  }

  grpc::Status ClassifyTurn(ServerContext* context, const v1::ClassifyTurnRequest* request,
                            v1::ClassifyTurnResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return call.AsQuestion(
          [&] { return Reply(JudgeTurn(core_.models.planner(), request->text()), response); });
    });
  }

  grpc::Status ListSessions(ServerContext* context, const v1::ListSessionsRequest* request,
                            v1::ListSessionsResponse* response) override {
    return Read(context, request, response, earwitness::ListSessions);
  }

  grpc::Status GetSession(ServerContext* context, const v1::GetSessionRequest* request,
                          v1::GetSessionResponse* response) override {
    return Read(context, request, response, earwitness::GetSession);
  }

  grpc::Status ListRecords(ServerContext* context, const v1::ListRecordsRequest* request,
                           v1::ListRecordsResponse* response) override {
    return Read(context, request, response, earwitness::ListRecords);
  }

  grpc::Status GetRecord(ServerContext* context, const v1::GetRecordRequest* request,
                         v1::GetRecordResponse* response) override {
    return Read(context, request, response, earwitness::GetRecord);
  }

  grpc::Status GetRecordAudio(ServerContext* context, const v1::GetRecordAudioRequest* request,
                              v1::GetRecordAudioResponse* response) override {
    return Read(context, request, response, earwitness::GetRecordAudio);
  }

  grpc::Status UpdateRecord(ServerContext* context, const v1::UpdateRecordRequest* request,
                            v1::UpdateRecordResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      // An assistant learns that a turn was a question, or private, only from what is said.
      const bool only_marks =
          !request->update_mask().paths().empty() &&
          std::ranges::all_of(request->update_mask().paths(), [](const std::string& path) {
            return path == "query" || path == "privacy";
          });
      if (!call.caller().Has(only_marks ? v1::SCOPE_READ : v1::SCOPE_ADMIN)) {
        return absl::PermissionDeniedError(
            "UpdateRecord needs a token with the admin scope, or with read and write to change "
            "only `query` or `privacy`");
      }
      return call.AsQuestion([&] {
        return Reply(earwitness::UpdateRecord(core_.store, core_.models.text_encoder(), *request,
                                              call.caller().visibility()),
                     response);
      });
    });
  }

  grpc::Status Forget(ServerContext* context, const v1::ForgetRequest* request,
                      v1::ForgetResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      RETURN_IF_ERROR(call.AsQuestion([&] {
        return Reply(
            earwitness::Forget(core_.store, *core_.recall, *request, call.caller().visibility()),
            response);
      }));
      if (!call.caller().Has(v1::SCOPE_READ)) response->clear_records();
      if (response->forgotten()) core_.streams.OnForgotten(request->space());
      return absl::OkStatus();
    });
  }

  grpc::Status Watch(ServerContext* context, const v1::WatchRequest* request,
                     grpc::ServerWriter<v1::WatchResponse>* writer) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return StreamWatch(core_, *context, call.caller(), *request, *writer);
    });
  }

  grpc::Status CountRecords(ServerContext* context, const v1::CountRecordsRequest* request,
                            v1::CountRecordsResponse* response) override {
    return Read(context, request, response, earwitness::CountRecords);
  }

  grpc::Status GetContext(ServerContext* context, const v1::GetContextRequest* request,
                          v1::GetContextResponse* response) override {
    return Read(context, request, response, [&](const RecordReader& reader, const auto& asked) {
      return contexts_.Make(reader, asked);
    });
  }

  grpc::Status ListDevices(ServerContext* context, const v1::ListDevicesRequest* request,
                           v1::ListDevicesResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call& call) {
      // Before the view is taken, since a stream may wait for one while it holds its own lock.
      ASSIGN_OR_RETURN(const auto connected, ConnectedDevices(core_, request->space()));
      return call.AsQuestion([&] {
        ASSIGN_OR_RETURN(const SpaceView view, core_.store.Read(request->space()));
        const RecordReader reader(view, call.caller().visibility().For(*view, request->asker()));
        return Reply(earwitness::ListDevices(reader, *request, connected, core_.store.Now()),
                     response);
      });
    });
  }

  grpc::Status PauseListening(ServerContext* context, const v1::PauseListeningRequest* request,
                              v1::PauseListeningResponse* response) override {
    return Serve(core_, *context, *request, [&](const Call&) {
      return Reply(earwitness::PauseListening(core_.store, *request), response);
    });
  }

 private:
  // Serves a call with `read(reader, *request)`, as the request's asker may see the space.
  template <typename Request, typename Response, typename Function>
  grpc::Status Read(ServerContext* context, const Request* request, Response* response,
                    Function read) {
    return Serve(core_, *context, *request, [&](const Call& call) {
      return call.AsQuestion([&] {
        ASSIGN_OR_RETURN(const SpaceView view, core_.store.Read(request->space()));
        const RecordReader reader(view, call.caller().visibility().For(*view, request->asker()));
        return Reply(read(reader, *request), response);
      });
    });
  }

  absl::Status Finish(Inquiry& inquiry, const std::string& space) {
    bool adopted = inquiry.told() != nullptr && inquiry.told()->adopted();
    while (!inquiry.done()) {
      if (!std::exchange(adopted, false)) RETURN_IF_ERROR(inquiry.Read());
      ASSIGN_OR_RETURN(const SpaceView view, core_.store.Read(space));
      RETURN_IF_ERROR(inquiry.Advance(view));
    }
    return absl::OkStatus();
  }

  // The LLM is waited for on the call's own thread, with no view and no worker.
  absl::Status FinishWithLlm(const Call& call, const ServerContext& context, Inquiry& inquiry,
                             const std::string& space, bool declined) {
    RETURN_IF_ERROR(call.CheckNothingForgotten());
    ToldQuestion& told = *inquiry.told();
    const size_t leads = told.leads().size();
    const absl::Duration time_left = absl::FromChrono(context.deadline()) - absl::Now();
    const auto wanted = [&] { return !context.IsCancelled() && !core_.stopping; };
    LlmOutcome outcome =
        declined ? LlmOutcome::kDeclined : core_.llm->Read(told, time_left, wanted);
    const bool adopted = told.adopted();
    const absl::Status status = call.AsQuestion([&] { return Finish(inquiry, space); });
    if (adopted && !told.adopted()) {
      outcome = told.leads().size() < leads ? LlmOutcome::kForgotten : LlmOutcome::kFailedCheck;
    }
    core_.metrics.CountLlmQuestion(LlmOutcomeName(outcome));
    return status;
  }

  // Hears `audio`, if there is any, before it takes the view that `answer` reads.
  absl::Status Query(const Call& call, const std::string& space, const v1::Audio* audio,
                     Ingest::Kinds kinds,
                     absl::FunctionRef<absl::Status(const SpaceView&, const HeardQuery*)> answer) {
    return call.AsQuestion([&] {
      HeardClip clip;
      if (audio != nullptr) {
        ASSIGN_OR_RETURN(clip, core_.ingest.HearClip(*audio, space, kinds,
                                                     call.caller().visibility().only_voice));
      }
      ASSIGN_OR_RETURN(const SpaceView view, core_.store.Read(space));
      if (audio == nullptr) return answer(view, nullptr);
      const VoiceMatch match =
          IdentifyVoice(*view, clip.voice, clip.speech, core_.models.voice_encoder().thresholds());
      const HeardQuery heard{clip.text,  match.voice,  match.confidence,
                             clip.voice, clip.prosody, clip.sound};
      return answer(view, &heard);
    });
  }

  Core& core_;
  const ContextMaker contexts_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeMemoryService(Core& core) {
  return std::make_unique<MemoryService>(core);
}

}  // namespace earwitness
