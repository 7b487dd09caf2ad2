// The stated limits of what a client may send to be remembered, and their checks.
#ifndef EARWITNESS_SERVER_INGEST_COMMON_LIMITS_H_
#define EARWITNESS_SERVER_INGEST_COMMON_LIMITS_H_

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "earwitness/v1/listen.pb.h"
#include "proto/support/record_limits.h"

namespace earwitness {

inline constexpr int kMaxTurnsInCall = 10000;
inline constexpr absl::Duration kMaxTurnAudio = absl::Hours(1);
// One supplied text makes one record, whose audio is held in memory.
inline constexpr absl::Duration kMaxTranscribedAudio = absl::Minutes(5);
// Client transcripts that wait for their audio.
inline constexpr size_t kMaxWaitingTranscripts = 1024;
// A spoken question, or an example to search by.
inline constexpr absl::Duration kMaxQuestionAudio = absl::Minutes(1);
// Of one call that enrols a voice or teaches a sound.
inline constexpr int kMaxClips = 32;
inline constexpr absl::Duration kMaxClipsAudio = absl::Minutes(5);
inline constexpr size_t kMaxTaughtSounds = 100;
inline constexpr absl::Duration kMaxOffset = absl::Hours(10 * 366 * 24);

// Each is INVALID_ARGUMENT, naming the field, for a message that is malformed or past a limit.
// None decodes audio.
absl::Status CheckTurn(const v1::Turn& turn);
absl::Status CheckStart(const v1::ListenStart& start);
absl::Status CheckEvent(const v1::ListenRequest& request);

// `status`, with `where` before its message.
absl::Status At(std::string_view where, const absl::Status& status);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_COMMON_LIMITS_H_
