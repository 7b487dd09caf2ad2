#include "server/speakers/likeness.h"

#include <cmath>

#include "server/speakers/profiles.h"

namespace earwitness {
namespace {

// Two voiceprints of one person, of this much speech each, have half the cosine of long ones. Set
// with CAM++ on simulated meetings.
constexpr absl::Duration kHalfReliable = absl::Milliseconds(1200);
// Two people's usual cosine lies this many of the model's steps, from `match` to `sure`, under
// `different`.
constexpr float kStepsToUnrelated = 1.1F;
constexpr float kMostUnrelatedForPhrases = 0.4F;

float UnrelatedCosine(const VoiceEncoder::Thresholds& thresholds) {
  return thresholds.different - kStepsToUnrelated * (thresholds.sure - thresholds.match);
}

float Reliability(absl::Duration speech) {
  return static_cast<float>(std::sqrt(absl::FDivDuration(speech, speech + kHalfReliable)));
}

}  // namespace

VoiceSample VoiceSample::Of(absl::Span<const float> voiceprint, absl::Duration speech) {
  VoiceSample sample;
  if (speech > absl::ZeroDuration()) {
    AddDirection(voiceprint, static_cast<float>(absl::ToDoubleSeconds(speech)), sample.sum);
  }
  if (!sample.empty()) sample.speech = speech;
  return sample;
}

void VoiceSample::Add(const VoiceSample& other) {
  if (empty()) sum.resize(other.sum.size());
  if (sum.size() != other.sum.size()) return;
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += other.sum[i];
  speech += other.speech;
}

std::vector<float> VoiceSample::Voiceprint() const {
  std::vector<float> unit;
  AddDirection(sum, 1, unit);
  return unit;
}

float Likeness(const VoiceSample& a, const VoiceSample& b,
               const VoiceEncoder::Thresholds& thresholds) {
  if (a.empty() || b.empty()) return 1;
  const float unrelated = UnrelatedCosine(thresholds);
  return (CosineOf(a.sum, b.sum) - unrelated) / (1 - unrelated) /
         (Reliability(a.speech) * Reliability(b.speech));
}

bool TellsPhrasesApart(const VoiceEncoder::Thresholds& thresholds) {
  return UnrelatedCosine(thresholds) < kMostUnrelatedForPhrases;
}

}  // namespace earwitness
