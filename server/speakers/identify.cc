#include "server/speakers/identify.h"

#include <algorithm>

#include "storage/embedding.h"

namespace earwitness {

Verdict Judge(const Profiles& profiles, const stored::Embedding& voiceprint,
              const VoiceClues& clues, const VoiceEncoder::Thresholds& thresholds) {
  Verdict verdict;
  if (voiceprint.model_id() != profiles.model_id() || voiceprint.data().empty()) return verdict;
  const std::vector<float> values = Dequantize(voiceprint);
  const Profile* best = nullptr;
  float cosine = 0;
  for (const Profile& profile : profiles.all()) {
    const float score = CosineOf(values, profile.Center());
    if (score > cosine) {
      best = &profile;
      cosine = score;
    }
  }
  const bool fit = clues.speech >= kShapingSpeech && !clues.strained;
  const bool leans = best != nullptr && !fit && std::ranges::count(clues.company, best->voice) > 0;
  const bool lenient = best != nullptr && (leans || best->opted_out);
  if (best == nullptr || cosine < (lenient ? thresholds.different : thresholds.match)) {
    verdict.newcomer = fit && cosine < (thresholds.different + thresholds.match) / 2;
    return verdict;
  }
  const float lead = (cosine - thresholds.match) / (thresholds.sure - thresholds.match);
  verdict.match = {.voice = best->voice, .confidence = std::clamp(0.7F + 0.25F * lead, 0.3F, 1.0F)};
  verdict.sure = cosine >= thresholds.sure;
  verdict.typical = fit && (verdict.sure || best->enrolled.count == 0);
  return verdict;
}

VoiceMatch IdentifyVoice(const SpaceIndex& index, const stored::Embedding& voiceprint,
                         absl::Duration speech, const VoiceEncoder::Thresholds& thresholds) {
  const Profiles profiles(index, voiceprint.model_id());
  return Judge(profiles, voiceprint, {.speech = speech}, thresholds).match;
}

}  // namespace earwitness
