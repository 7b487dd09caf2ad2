// Every public name of the C++ library in this release, used as a program would. It is compiled and
// never run. If it stops compiling, mend the library: this file does not change.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/paging.h"
#include "base/proto_time.h"
#include "base/record_limits.h"
#include "base/status_macros.h"
#include "client/audio_source.h"
#include "client/client.h"
#include "client/container_splitter.h"
#include "client/digest.h"
#include "client/listener.h"
#include "client/opus_encoder.h"

namespace earwitness::release_0_1_0 {

using absl::Duration;
using absl::Status;
using absl::StatusOr;
using std::string;
using std::unique_ptr;

template <typename Expected, typename Actual>
void Is(const Actual& /*value*/) {
  static_assert(std::is_same_v<Expected, Actual>);
}

// A program may implement these, so they can gain no pure virtual method.
class OwnSource : public AudioSource {
 public:
  StatusOr<string> Read() override { return ""; }
};

class OwnCall : public ListenCall {
 public:
  bool Write(const v1::ListenRequest& /*request*/) override { return false; }
  bool Read(v1::ListenResponse& /*response*/) override { return false; }
  void WritesDone() override {}
  void Cancel() override {}
  Status Finish() override { return absl::OkStatus(); }
};

static_assert(!std::is_abstract_v<OwnSource> && !std::is_abstract_v<OwnCall>);
static_assert(std::is_copy_constructible_v<Client> && std::is_copy_assignable_v<Client>);

void UseClient(const Client& client, const string& text, Duration span) {
  const Client::Options options = {.address = text,
                                   .token = text,
                                   .tls = true,
                                   .ca_file = text,
                                   .certificate_file = text,
                                   .key_file = text,
                                   .allow_plaintext_token = true,
                                   .timeout = span};
  Is<StatusOr<Client>>(Client::Create(options));
  Is<Client>(client.WithTimeout(span));
  Is<unique_ptr<ListenCall>>(client.Listen());
  Is<Status>(client.Export(v1::ExportRequest(), [](const v1::ExportItem&) { return Status(); }));
  Is<StatusOr<v1::AddTurnsResponse>>(client.AddTurns(v1::AddTurnsRequest()));
  Is<StatusOr<v1::AskResponse>>(client.Ask(v1::AskRequest()));
  Is<StatusOr<v1::SearchResponse>>(client.Search(v1::SearchRequest()));
  Is<StatusOr<v1::ListSessionsResponse>>(client.ListSessions(v1::ListSessionsRequest()));
  Is<StatusOr<v1::GetSessionResponse>>(client.GetSession(v1::GetSessionRequest()));
  Is<StatusOr<v1::ListRecordsResponse>>(client.ListRecords(v1::ListRecordsRequest()));
  Is<StatusOr<v1::GetRecordResponse>>(client.GetRecord(v1::GetRecordRequest()));
  Is<StatusOr<v1::UpdateRecordResponse>>(client.UpdateRecord(v1::UpdateRecordRequest()));
  Is<StatusOr<v1::GetRecordAudioResponse>>(client.GetRecordAudio(v1::GetRecordAudioRequest()));
  Is<StatusOr<v1::ForgetResponse>>(client.Forget(v1::ForgetRequest()));
  Is<StatusOr<v1::EnrollSpeakerResponse>>(client.EnrollSpeaker(v1::EnrollSpeakerRequest()));
  Is<StatusOr<v1::ListSpeakersResponse>>(client.ListSpeakers(v1::ListSpeakersRequest()));
  Is<StatusOr<v1::UpdateSpeakerResponse>>(client.UpdateSpeaker(v1::UpdateSpeakerRequest()));
  Is<StatusOr<v1::MergeSpeakersResponse>>(client.MergeSpeakers(v1::MergeSpeakersRequest()));
  Is<StatusOr<v1::ReassignRecordsResponse>>(client.ReassignRecords(v1::ReassignRecordsRequest()));
  Is<StatusOr<v1::DeleteSpeakerResponse>>(client.DeleteSpeaker(v1::DeleteSpeakerRequest()));
  Is<StatusOr<v1::GetStatusResponse>>(client.GetStatus(v1::GetStatusRequest()));
  Is<StatusOr<v1::CreateSpaceResponse>>(client.CreateSpace(v1::CreateSpaceRequest()));
  Is<StatusOr<v1::GetSpaceResponse>>(client.GetSpace(v1::GetSpaceRequest()));
  Is<StatusOr<v1::ListSpacesResponse>>(client.ListSpaces(v1::ListSpacesRequest()));
  Is<StatusOr<v1::UpdateSpaceResponse>>(client.UpdateSpace(v1::UpdateSpaceRequest()));
  Is<StatusOr<v1::DeleteSpaceResponse>>(client.DeleteSpace(v1::DeleteSpaceRequest()));
  Is<StatusOr<v1::TeachSoundResponse>>(client.TeachSound(v1::TeachSoundRequest()));
  Is<StatusOr<v1::DeleteSoundResponse>>(client.DeleteSound(v1::DeleteSoundRequest()));
  Is<StatusOr<v1::CreateTokenResponse>>(client.CreateToken(v1::CreateTokenRequest()));
  Is<StatusOr<v1::ListTokensResponse>>(client.ListTokens(v1::ListTokensRequest()));
  Is<StatusOr<v1::RevokeTokenResponse>>(client.RevokeToken(v1::RevokeTokenRequest()));
  Is<StatusOr<v1::RestoreResponse>>(client.Restore(v1::RestoreRequest()));
  Is<StatusOr<v1::PurgeResponse>>(client.Purge(v1::PurgeRequest()));
  Is<StatusOr<v1::BackupResponse>>(client.Backup(v1::BackupRequest()));
}

void UseAudio(const string& path, std::string_view bytes) {
  Is<StatusOr<AudioFile>>(OpenAudioFile(path));
  const AudioFile file = {.source = nullptr, .digest = path, .duration = Duration()};
  Is<unique_ptr<AudioSource>>(file.source);
  Is<size_t>(kMaxClipBytes);
  Is<StatusOr<Clip>>(ReadClip(path));
  Is<v1::Audio>(Clip{.audio = {}, .digest = path}.audio);
  Is<StatusOr<Samples>>(DecodeAudio(bytes));
  Is<std::vector<float>>(
      Samples{.sample_rate_hz = 1, .channels = 1, .interleaved = {}}.interleaved);
  using enum PcmFormat::Sample;
  for (const PcmFormat::Sample sample : {kU8, kS16, kS24, kS32, kF32}) {
    const PcmFormat format = {.sample_rate_hz = 1, .channels = 1, .sample = sample};
    const LiveAudioOptions options = {.descriptor = 0, .raw = format, .stop_descriptor = 1};
    Is<StatusOr<unique_ptr<AudioSource>>>(OpenLiveAudio(options));
  }
}

void UseListener(const Client& client, AudioSource& source, Duration span) {
  const Listener::Options options = {.start = v1::ListenStart(),
                                     .buffer = span,
                                     .live = true,
                                     .patience = span,
                                     .wait_for_daemon = true,
                                     .on_response = [](const v1::ListenResponse&) {},
                                     .on_notice = [](const string&) {}};
  Listener listener(client, options);
  const ResumePoint resume = {.offset = span, .header = std::make_shared<const string>()};
  Is<Status>(listener.Send(v1::ListenRequest()));
  Is<Status>(listener.Send(v1::ListenRequest(), resume));
  Is<StatusOr<v1::ListenProgress>>(listener.Finish());
  Is<StatusOr<v1::ListenProgress>>(StreamAudio(client, options, source));
  Is<StatusOr<v1::ListenProgress>>(StreamAudio(client, options, source, [] { return true; }));
}

void UseContainers(std::string_view bytes) {
  ContainerSplitter splitter;
  Is<std::vector<ContainerPiece>>(splitter.Push(bytes));
  Is<std::string_view>(splitter.rest());
  Is<Duration>(splitter.duration());
  const ContainerPiece piece = {.bytes = string(), .resume = std::nullopt};
  Is<string>(piece.bytes);
  Is<std::optional<ResumePoint>>(piece.resume);
  Is<string>(Digest(bytes));
  Is<string>(DerivedId({bytes, bytes}));
  Is<string>(RandomId());
}

Status UseEncoders(absl::Span<const float> samples) {
  Is<Duration>(kOpusPacketDuration);
  ASSIGN_OR_RETURN(const unique_ptr<OpusPacketEncoder> packets, OpusPacketEncoder::Create(1, 1));
  Is<StatusOr<std::vector<string>>>(packets->Push(samples));
  Is<StatusOr<std::vector<string>>>(packets->Finish());
  Is<int>(packets->pre_skip());
  Is<int64_t>(packets->length());
  ASSIGN_OR_RETURN(const unique_ptr<OggOpusEncoder> ogg, OggOpusEncoder::Create(1, 1));
  Is<StatusOr<string>>(ogg->Push(samples));
  Is<StatusOr<string>>(ogg->Finish());
  return absl::OkStatus();
}

Status UseBase(std::string_view text) {
  Is<StatusOr<int>>(PageSize(1));
  Is<Duration>(FromProto(google::protobuf::Duration()));
  Is<absl::Time>(FromProto(google::protobuf::Timestamp()));
  Is<google::protobuf::Duration>(ToProto(Duration()));
  Is<google::protobuf::Timestamp>(ToProto(absl::Time()));
  Is<size_t>(kMaxIdBytes);
  Is<int>(kMaxLabels);
  RETURN_IF_ERROR(CheckLength(text, text));
  RETURN_IF_ERROR(CheckLength(text, text, kMaxTextBytes));
  return BadPageToken();
}

}  // namespace earwitness::release_0_1_0
