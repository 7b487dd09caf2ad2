#include "models/second_opinion.h"

namespace earwitness {
namespace {

constexpr float kUnsure = 0.8;
constexpr float kFading = 0.95;

}  // namespace

bool WantsSecondOpinion(const Transcript& first, const RecognizerTally& /*tally*/) {
  return !first.text.empty() && first.confidence < kUnsure;
}

Transcript ChooseTranscript(const Transcript& first, const Transcript& second,
                            RecognizerTally& tally) {
  const bool improved = !second.text.empty() && second.confidence > first.confidence;
  tally.compared = tally.compared * kFading + 1;
  tally.improved = tally.improved * kFading + (improved ? 1 : 0);
  return improved ? second : first;
}

}  // namespace earwitness
