#ifndef EARWITNESS_SERVER_INGEST_STREAM_STREAM_LOG_H_
#define EARWITNESS_SERVER_INGEST_STREAM_STREAM_LOG_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/v1/listen.pb.h"
#include "server/ingest/commit/sessions.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/draft.h"
#include "server/speakers/annotations.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

// The stored side of one connection of a stream: who owns it, how far it is durable, and what an
// earlier connection has stored or had forgotten. Not thread-safe.
class StreamLog {
 public:
  // Takes the stream over from any older connection. `context` must outlive the log.
  static absl::StatusOr<std::unique_ptr<StreamLog>> Open(IngestContext& context,
                                                         const v1::ListenStart& start,
                                                         Visibility visibility);
  ~StreamLog();

  Space& space() const { return *space_; }
  std::optional<VoiceId> only_voice() const { return visibility_.only_voice; }
  uint64_t space_id() const { return space_id_; }
  uint64_t connection() const { return connection_; }
  // The capture time of offset zero.
  absl::Time origin() const { return absl::FromUnixMicros(stream_.start_time_us()); }
  int64_t durable() const { return durable_; }
  // This connection's audio before here needs no hearing.
  int64_t resume() const { return resume_; }
  int forgotten_count() const { return forgotten_count_; }
  int paused_count() const { return paused_count_; }

  // ABORTED once a newer connection to this daemon has the stream. Of one to another, `Commit`
  // tells.
  absl::Status CheckOwner() const;

  // Whether an earlier connection dealt with this stretch of speech or of sound.
  bool IsKnown(Range range, bool speech) const;

  // Reports some of the records that earlier connections stored past this one's offset.
  bool replaying() const { return !replay_.empty(); }
  absl::Status Replay(std::vector<v1::ListenResponse>& replies);

  // Commits `drafts` with the durable offset, and the listening span up to `heard_until`. Appends a
  // reply for each record stored, and returns the ids of those with speech.
  absl::StatusOr<std::vector<RecordId>> Commit(std::vector<Draft> drafts, int64_t durable,
                                               int64_t heard_until,
                                               std::vector<v1::ListenResponse>& replies);

  // Marks a stored record as a query, with those that run into it.
  absl::Status MarkQuery(absl::Span<const RecordId> turn);

 private:
  struct Stretch {
    RecordId id = 0;
    Range range;
    bool speech = false;
    v1::TurnKind kind = v1::TURN_KIND_UNSPECIFIED;
  };

  StreamLog(IngestContext& context, std::shared_ptr<Space> space, const v1::ListenStart& start,
            Visibility visibility);

  absl::StatusOr<stored::Change> Resume(const SpaceView& view, const v1::ListenStart& start);
  absl::Status CheckOwner(const SpaceView& view) const;
  void FindStored(const SpaceView& view);
  void StartListening(const SpaceIndex& index);
  // Extends the listening to `end_us`, leaving out the pauses.
  void KeepListening(const SpaceIndex& index, int64_t end_us, stored::Change& change);
  // The record that a client's late transcript belongs to; 0 if there is none.
  RecordId TakeWordless(const Draft& draft);
  absl::Status Reply(const RecordReader& reader, const Stretch& stretch, int64_t detected,
                     std::vector<v1::ListenResponse>& replies) const;

  IngestContext& context_;
  const std::shared_ptr<Space> space_;
  const Visibility visibility_;
  const uint64_t connection_;
  const std::string session_;
  const std::string device_;
  const Metadata metadata_;
  const bool despite_pause_;
  const bool include_forgotten_;
  const bool client_transcribes_;
  const bool detect_queries_;
  // Where this connection's audio begins.
  const int64_t offset_;

  uint64_t space_id_ = 0;
  bool future_ = false;
  stored::Stream stream_;
  stored::Listening listening_;
  int64_t durable_ = 0;
  int64_t resume_ = 0;
  int forgotten_count_ = 0;
  int paused_count_ = 0;
  SessionNamer sessions_;

  // What earlier connections did.
  int64_t durable_at_open_ = 0;
  std::vector<Stretch> stored_;
  std::vector<Range> forgotten_;
  std::deque<Stretch> replay_;

  // The latest speech that was stored before the client's transcript came.
  std::deque<Stretch> wordless_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_STREAM_STREAM_LOG_H_
