#include "models/speech/credence.h"

#include <algorithm>

namespace earwitness {
namespace {

// Neither recogniser can tell a strong accent from another language, but together they can. These
// were set on half the speakers of speechocean762 and of Berlin EmoDB, which is German.

// The first recogniser is less sure than this of 96% of German, and of a third of accented English.
constexpr float kDoubtful = 0.66F;
// The chance of English, times the square of that confidence, for a doubtful transcript and for
// another.
constexpr float kForeignIfDoubtful = 0.0135F;
constexpr float kForeignIfSure = 0.004F;
constexpr float kMostEnglishInForeign = 0.3F;
// Half of German is under this confidence, and one in a hundred of accented English.
constexpr float kPastUnderstanding = 0.33F;

// The second recogniser's chance of no speech. Nine sounds in ten that pass the voice detector
// (ESC-50) score more than the first, and 99% of speech less than the second.
constexpr float kLikelyNoSpeech = 0.45F;
constexpr float kMaybeNoSpeech = 0.3F;

// In coughs, laughs and moos the first recogniser invents one word with a confidence up to 0.74, or
// a few up to 0.58, but seldom a sentence at a speaker's pace.
constexpr float kForAWord = 0.75F;
constexpr float kForAPhrase = 0.6F;
constexpr float kForASentence = 0.55F;
constexpr float kForAGlancedSentence = 0.35F;
constexpr int kWordsInSentence = 4;
constexpr absl::Duration kSlowestWord = absl::Milliseconds(800);
// Shorter speech tells nothing of its language.
constexpr absl::Duration kLeastForLanguage = absl::Milliseconds(500);

int WordCount(const Transcript& transcript) {
  const auto spaces = static_cast<int>(std::ranges::count(transcript.text, ' '));
  return transcript.text.empty() ? 0 : spaces + 1;
}

// Whether it has too few words for so much speech.
bool IsSparse(const Transcript& transcript, Detected detected) {
  return detected.speech > WordCount(transcript) * kSlowestWord;
}

bool IsCredible(const Transcript& transcript, Detected detected, float for_a_sentence) {
  const int words = WordCount(transcript);
  const bool sentence = words >= kWordsInSentence && !IsSparse(transcript, detected);
  return transcript.confidence >= (sentence ? for_a_sentence : words > 1 ? kForAPhrase : kForAWord);
}

Credence JudgeAlone(const Transcript& first, Detected detected) {
  const bool believed = detected.faint ? IsCredible(first, detected, kForASentence)
                                       : WordCount(first) > 2 || !IsSparse(first, detected) ||
                                             first.confidence >= kForAPhrase;
  if (!believed) return Credence::kNoSpeech;
  return first.confidence < kPastUnderstanding ? Credence::kNotUnderstood : Credence::kWords;
}

}  // namespace

bool WantsGlance(const Transcript& first, Detected detected) {
  return first.confidence < kDoubtful && (!detected.faint || WordCount(first) > 1);
}

bool IsForeign(float confidence, Impression impression) {
  const float bar = confidence < kDoubtful ? kForeignIfDoubtful : kForeignIfSure;
  return impression.english < kMostEnglishInForeign &&
         impression.english * confidence * confidence < bar;
}

Credence JudgeWords(const Transcript& first, Detected detected, std::optional<Impression> glance) {
  if (!glance) return JudgeAlone(first, detected);
  if (first.confidence < kDoubtful && glance->no_speech >= kLikelyNoSpeech &&
      (glance->no_speech > first.confidence || IsSparse(first, detected))) {
    return Credence::kNoSpeech;
  }
  const bool surely_speech = !detected.faint || glance->no_speech < kMaybeNoSpeech;
  if (surely_speech && detected.speech >= kLeastForLanguage &&
      IsForeign(first.confidence, *glance)) {
    return Credence::kNotUnderstood;
  }
  const bool believed =
      detected.faint ? IsCredible(first, detected, kForAGlancedSentence) : !first.text.empty();
  return believed ? Credence::kWords : Credence::kNoSpeech;
}

}  // namespace earwitness
