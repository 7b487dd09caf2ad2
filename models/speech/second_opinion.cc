#include "models/speech/second_opinion.h"

#include <cmath>
#include <string>

#include "absl/strings/ascii.h"

namespace earwitness {
namespace {

// Each pair runs from a person whom the second recogniser never helps to one whom it always does.
// They were set on LibriSpeech dev-clean, where the first is the better and is over 0.8 sure of
// nine clips in ten, and on speechocean762, where it is the worse and is that sure of four.

// The first transcript's confidence under which the second recogniser is asked.
constexpr float kUnsureIfUnhelped = 0.55;
constexpr float kUnsureIfHelped = 0.95;
// The share of that confidence which the second transcript needs, to be kept. Whisper is the less
// sure of itself, even when it is right.
constexpr float kShareIfUnhelped = 0.8;
constexpr float kShareIfHelped = 0.5;

// Idle time costs nothing, so more is heard again in it; but words that someone may have read
// change only for better reason. Set on half the speakers of speechocean762, and test-other.
constexpr float kUnsureInIdleTime = 0.9;
constexpr float kShareInIdleTime = 0.85;

// The tally remembers about ten comparisons.
constexpr float kFading = 0.9;

// From 0 to 1, and a half for a person with no history.
float HelpRate(const RecognizerTally& tally) {
  return (tally.improved + 0.5F) / (tally.compared + 1);
}

std::string LettersAndDigits(const std::string& text) {
  std::string kept = absl::AsciiStrToLower(text);
  std::erase_if(kept, [](char letter) { return !absl::ascii_isalnum(letter); });
  return kept;
}

}  // namespace

bool WantsSecondOpinion(const Transcript& first, const RecognizerTally& tally) {
  return !first.text.empty() &&
         first.confidence < std::lerp(kUnsureIfUnhelped, kUnsureIfHelped, HelpRate(tally));
}

Transcript ChooseTranscript(const Transcript& first, const Transcript& second,
                            RecognizerTally& tally) {
  const float share = std::lerp(kShareIfUnhelped, kShareIfHelped, HelpRate(tally));
  const bool agree = LettersAndDigits(first.text) == LettersAndDigits(second.text);
  const bool improved =
      !agree && !second.text.empty() && second.confidence > share * first.confidence;
  tally.compared = tally.compared * kFading + 1;
  tally.improved = tally.improved * kFading + (improved ? 1 : 0);
  return improved || (agree && second.confidence > first.confidence) ? second : first;
}

bool IsWorthIdleTime(const Transcript& first) {
  return !first.text.empty() && first.confidence < kUnsureInIdleTime;
}

bool ShouldReplace(const Transcript& first, const Transcript& second) {
  return second.confidence > kShareInIdleTime * first.confidence &&
         LettersAndDigits(first.text) != LettersAndDigits(second.text);
}

}  // namespace earwitness
