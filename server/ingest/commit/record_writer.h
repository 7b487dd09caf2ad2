#ifndef EARWITNESS_SERVER_INGEST_COMMIT_RECORD_WRITER_H_
#define EARWITNESS_SERVER_INGEST_COMMIT_RECORD_WRITER_H_

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "earwitness/stored/stored.pb.h"
#include "server/ingest/commit/sessions.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/draft.h"
#include "server/speakers/attributor.h"

namespace earwitness {

// Sets the draft's capture time and duration, from its range on a timeline that began at `origin`.
void PlaceDraft(absl::Time origin, Draft& draft);

// Whether a turn or a stream that claims to begin at `time` is ahead of the daemon's clock.
bool IsFuture(const Store& store, absl::Time time);

// Whether any of a placed record was captured while listening was paused. A time that is still to
// come counts as now, so a fast clock does not escape a pause.
bool InPause(const Store& store, const stored::Settings& settings, const stored::Record& record);

// PERMISSION_DENIED if a caller who is limited to `only_voice` names anyone else as the speaker.
absl::Status CheckMaySpeakAs(const SpaceIndex& index, std::optional<VoiceId> only_voice,
                             std::string_view speaker);

// Adds drafts to one change, settling each one's id, session and speaker. It runs no model. Make
// one inside `Space::Write`; its arguments must outlive it.
class RecordWriter {
 public:
  // With `only_voice`, no record is credited to any other named person.
  RecordWriter(IngestContext& context, const SpaceView& view, SessionNamer& sessions,
               std::optional<VoiceId> only_voice, stored::Change& change);

  // Moves the record and the audio out of `draft`.
  absl::Status Add(Draft& draft);

  // Gives a stored record the text and speaker of a draft of the same speech.
  absl::Status Amend(RecordId id, const Draft& draft);

  // Regroups the voices of the sessions that were added to. Call it after the last draft.
  absl::Status Finish();

 private:
  bool IsSomeoneElse(VoiceId voice) const;

  IngestContext& context_;
  const SpaceView& view_;
  SessionNamer& sessions_;
  const std::optional<VoiceId> only_voice_;
  stored::Change& change_;
  Attributor attributor_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_COMMIT_RECORD_WRITER_H_
