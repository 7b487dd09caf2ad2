#ifndef EARWITNESS_CLIENT_CPP_CLIENT_H_
#define EARWITNESS_CLIENT_CPP_CLIENT_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/v1/admin.pb.h"
#include "earwitness/v1/memory.pb.h"
#include "earwitness/v1/speakers.pb.h"

namespace earwitness {

// One `Listen` call, with no resuming; see `Listener` for that. One thread may write while another
// reads. Destroying it before `Finish` drops the connection.
class ListenCall {
 public:
  virtual ~ListenCall() = default;

  // Each returns false once the call has ended; `Finish` then says why.
  virtual bool Write(const v1::ListenRequest& request) = 0;
  virtual bool Read(v1::ListenResponse& response) = 0;

  virtual void WritesDone() = 0;
  // Makes `Read` and `Write` return. Any thread may call it.
  virtual void Cancel() = 0;
  // Call once, after `Read` has returned false and the last `Write` has returned.
  virtual absl::Status Finish() = 0;
};

// A connection to a daemon. Thread-safe and cheap to copy; copies share the connection. It is made
// on the first call, and made again after it drops. While the daemon is down, calls fail at once
// with UNAVAILABLE. Given several daemons, a call that one cannot serve goes to the next, as
// docs/cluster.md describes.
class Client {
 public:
  struct Options {
    // A gRPC address, such as `host:port` or `unix:/path`, or several with commas between them.
    std::string address = "127.0.0.1:7373";
    // A bearer token's secret.
    std::string token;
    // Use TLS. Naming any of the files below implies it.
    bool tls = false;
    // PEM: the authority that signed the daemon's certificate. Empty: the system's.
    std::string ca_file;
    // PEM: this client's certificate and key, for mutual TLS.
    std::string certificate_file;
    std::string key_file;
    // Send the token even to another machine with no TLS.
    bool allow_plaintext_token = false;
    // For each call but `Listen`, `Watch` and `Export`.
    absl::Duration timeout = absl::InfiniteDuration();
  };

  // Checks the options and reads the files that they name.
  static absl::StatusOr<Client> Create(const Options& options);

  // The same connection, with another limit on each call.
  Client WithTimeout(absl::Duration timeout) const;

  // How many ways it has to reach a daemon. A call tries each in turn, but a `ListenCall` tries
  // one, and leaves the next to the call after it.
  size_t route_count() const;

  std::unique_ptr<ListenCall> Listen() const;
  // The same, with the stream's space in a header, for a proxy that routes by it.
  std::unique_ptr<ListenCall> ListenIn(std::string_view space) const;
  // Passes each item to `take`, and stops at its first error.
  absl::Status Export(const v1::ExportRequest& request,
                      const std::function<absl::Status(const v1::ExportItem&)>& take) const;
  // Passes each message to `take`, until that or the call fails. To resume, call it again with the
  // last message's cursor.
  absl::Status Watch(const v1::WatchRequest& request,
                     const std::function<absl::Status(const v1::WatchResponse&)>& take) const;

  // MemoryService. The .proto files describe each call.
  absl::StatusOr<v1::AddTurnsResponse> AddTurns(const v1::AddTurnsRequest& request) const;
  absl::StatusOr<v1::AskResponse> Ask(const v1::AskRequest& request) const;
  absl::StatusOr<v1::DigestResponse> Digest(const v1::DigestRequest& request) const;
  absl::StatusOr<v1::SearchResponse> Search(const v1::SearchRequest& request) const;
  absl::StatusOr<v1::ListSessionsResponse> ListSessions(
      const v1::ListSessionsRequest& request) const;
  absl::StatusOr<v1::GetSessionResponse> GetSession(const v1::GetSessionRequest& request) const;
  absl::StatusOr<v1::ListRecordsResponse> ListRecords(const v1::ListRecordsRequest& request) const;
  absl::StatusOr<v1::GetRecordResponse> GetRecord(const v1::GetRecordRequest& request) const;
  absl::StatusOr<v1::UpdateRecordResponse> UpdateRecord(
      const v1::UpdateRecordRequest& request) const;
  absl::StatusOr<v1::GetRecordAudioResponse> GetRecordAudio(
      const v1::GetRecordAudioRequest& request) const;
  absl::StatusOr<v1::ForgetResponse> Forget(const v1::ForgetRequest& request) const;
  absl::StatusOr<v1::CountRecordsResponse> CountRecords(
      const v1::CountRecordsRequest& request) const;
  absl::StatusOr<v1::GetContextResponse> GetContext(const v1::GetContextRequest& request) const;
  absl::StatusOr<v1::ListDevicesResponse> ListDevices(const v1::ListDevicesRequest& request) const;
  absl::StatusOr<v1::PauseListeningResponse> PauseListening(
      const v1::PauseListeningRequest& request) const;
  absl::StatusOr<v1::ClassifyTurnResponse> ClassifyTurn(
      const v1::ClassifyTurnRequest& request) const;

  // SpeakersService. The .proto files describe each call.
  absl::StatusOr<v1::EnrollSpeakerResponse> EnrollSpeaker(
      const v1::EnrollSpeakerRequest& request) const;
  absl::StatusOr<v1::ListSpeakersResponse> ListSpeakers(
      const v1::ListSpeakersRequest& request) const;
  absl::StatusOr<v1::UpdateSpeakerResponse> UpdateSpeaker(
      const v1::UpdateSpeakerRequest& request) const;
  absl::StatusOr<v1::MergeSpeakersResponse> MergeSpeakers(
      const v1::MergeSpeakersRequest& request) const;
  absl::StatusOr<v1::ReassignRecordsResponse> ReassignRecords(
      const v1::ReassignRecordsRequest& request) const;
  absl::StatusOr<v1::DeleteSpeakerResponse> DeleteSpeaker(
      const v1::DeleteSpeakerRequest& request) const;

  // AdminService. The .proto files describe each call.
  absl::StatusOr<v1::GetStatusResponse> GetStatus(const v1::GetStatusRequest& request) const;
  absl::StatusOr<v1::CreateSpaceResponse> CreateSpace(const v1::CreateSpaceRequest& request) const;
  absl::StatusOr<v1::GetSpaceResponse> GetSpace(const v1::GetSpaceRequest& request) const;
  absl::StatusOr<v1::ListSpacesResponse> ListSpaces(const v1::ListSpacesRequest& request) const;
  absl::StatusOr<v1::UpdateSpaceResponse> UpdateSpace(const v1::UpdateSpaceRequest& request) const;
  absl::StatusOr<v1::DeleteSpaceResponse> DeleteSpace(const v1::DeleteSpaceRequest& request) const;
  absl::StatusOr<v1::TeachSoundResponse> TeachSound(const v1::TeachSoundRequest& request) const;
  absl::StatusOr<v1::DeleteSoundResponse> DeleteSound(const v1::DeleteSoundRequest& request) const;
  absl::StatusOr<v1::CreateTokenResponse> CreateToken(const v1::CreateTokenRequest& request) const;
  absl::StatusOr<v1::ListTokensResponse> ListTokens(const v1::ListTokensRequest& request) const;
  absl::StatusOr<v1::RevokeTokenResponse> RevokeToken(const v1::RevokeTokenRequest& request) const;
  absl::StatusOr<v1::RestoreResponse> Restore(const v1::RestoreRequest& request) const;
  absl::StatusOr<v1::PurgeResponse> Purge(const v1::PurgeRequest& request) const;
  absl::StatusOr<v1::BackupResponse> Backup(const v1::BackupRequest& request) const;

 private:
  struct Connection;

  Client(std::shared_ptr<const Connection> connection, absl::Duration timeout);

  std::shared_ptr<const Connection> connection_;
  absl::Duration timeout_;
};

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_CLIENT_H_
