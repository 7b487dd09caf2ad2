// Compares stretches of speech from one sitting, whatever their lengths.
#ifndef EARWITNESS_SERVER_SPEAKERS_LIKENESS_H_
#define EARWITNESS_SERVER_SPEAKERS_LIKENESS_H_

#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "models/voice/voice_encoder.h"

namespace earwitness {

// The voiceprints of some speech, pooled. Their mean is as good as one voiceprint of it all.
struct VoiceSample {
  static VoiceSample Of(absl::Span<const float> voiceprint, absl::Duration speech);

  bool empty() const { return sum.empty(); }
  void Add(const VoiceSample& other);
  // A unit vector.
  std::vector<float> Voiceprint() const;

  // Of unit voiceprints, each weighted by its seconds.
  std::vector<float> sum;
  absl::Duration speech;
};

// About 1 for one person in one sitting, and 0 for two, with every voice model: the cosine, less
// what any two voices share, over what so little speech could reach. People who sound alike reach
// 0.6 on one microphone. An empty sample is like any other.
float Likeness(const VoiceSample& a, const VoiceSample& b,
               const VoiceEncoder::Thresholds& thresholds);

// Whether a phrase's voiceprint says enough to show a change of speaker by itself. It does not
// where any two voices are already close, as with the `basic` pack's model.
bool TellsPhrasesApart(const VoiceEncoder::Thresholds& thresholds);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_LIKENESS_H_
