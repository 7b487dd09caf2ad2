// Says whose voice a voiceprint is. Nothing here changes a space.
#ifndef EARWITNESS_SERVER_SPEAKERS_IDENTIFY_H_
#define EARWITNESS_SERVER_SPEAKERS_IDENTIFY_H_

#include "absl/time/time.h"
#include "earwitness/stored/stored.pb.h"
#include "models/voice_encoder.h"
#include "storage/space_index.h"

namespace earwitness {

struct VoiceMatch {
  // 0: unknown.
  VoiceId voice = 0;
  float confidence = 0;
};

// The voice, named or not, that `voiceprint` belongs to. `speech` is how much speech it was made
// from. `thresholds` are those of the voice encoder that made it.
VoiceMatch IdentifyVoice(const SpaceIndex& index, const stored::Embedding& voiceprint,
                         absl::Duration speech, const VoiceEncoder::Thresholds& thresholds);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_IDENTIFY_H_
