// Says whose voice a voiceprint is. Nothing here changes a space.
#ifndef EARWITNESS_SERVER_SPEAKERS_IDENTIFY_H_
#define EARWITNESS_SERVER_SPEAKERS_IDENTIFY_H_

#include <vector>

#include "absl/time/time.h"
#include "earwitness/stored/stored.pb.h"
#include "models/voice/voice_encoder.h"
#include "server/speakers/profiles.h"
#include "storage/index/space_index.h"

namespace earwitness {

// The confidence of a speaker who is a guess from the setting, and not from the voice.
inline constexpr float kGuessedSpeaker = 0.5F;

struct VoiceMatch {
  // 0: unknown.
  VoiceId voice = 0;
  float confidence = 0;
};

// The voice, named or not, that `voiceprint` belongs to. `speech` is how much speech it was made
// from. `thresholds` are those of the voice encoder that made it.
VoiceMatch IdentifyVoice(const SpaceIndex& index, const stored::Embedding& voiceprint,
                         absl::Duration speech, const VoiceEncoder::Thresholds& thresholds);

// What else is known of the utterance that a voiceprint was made from.
struct VoiceClues {
  absl::Duration speech;
  // Whispered or shouted, so unlike any profile.
  bool strained = false;
  // Who has just spoken in its session.
  std::vector<VoiceId> company;
};

struct Verdict {
  VoiceMatch match;
  // Reading more of the utterance would change nothing.
  bool sure = false;
  // The match is beyond doubt, so the voiceprint may shape the profile of `match.voice`.
  bool typical = false;
  // It is clearly none of the voices, and good enough to start a new one.
  bool newcomer = false;
};

Verdict Judge(const Profiles& profiles, const stored::Embedding& voiceprint,
              const VoiceClues& clues, const VoiceEncoder::Thresholds& thresholds);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_IDENTIFY_H_
