#include "server/delivery/delivery.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>

#include "models/prosody/prosody.h"
#include "server/delivery/delivery_heads.h"

namespace earwitness {
namespace {

using enum prosody::Position;
using Measures = absl::Span<const float>;

enum Label : uint8_t { kWhispering, kShouting, kFast, kSlow, kHesitant, kFirstEmotion };
constexpr std::array<std::string_view, kFirstEmotion + delivery_heads::kEmotions> kLabelNames = {
    "whispering", "shouting", "fast", "slow", "hesitant", "angry", "anxious"};

// A style is a few cues that must all hold. A cue's evidence is its log odds: 0 at its threshold,
// and 1 more for each `step` beyond it.
struct Cue {
  float operator()(float value) const { return (value - threshold) / step; }

  float threshold;
  float step;
};

// A whisper has no pitch. Of 2,400 voiced utterances in six corpora, 98% are over 0.3 voiced and
// over 0.46 periodic; noise is 0.2 periodic.
constexpr Cue kWhisperVoicing = {0.16F, -0.035F};
constexpr Cue kWhisperPeriodicity = {0.37F, -0.035F};
// Effort raises the pitch and flattens the spectrum. One reader varies by 0.12 octaves and 1.4 dB
// (LibriSpeech train-clean); EmoDB's loud anger rises by 0.8 octaves and 11 dB.
constexpr Cue kShoutOctaves = {0.36F, 0.05F};
constexpr Cue kShoutTiltDb = {5, 0.7F};
// Against a typical person, from whom readers differ by 0.38 octaves and 5 dB.
constexpr Cue kStrangerShoutOctaves = {0.55F, 0.12F};
constexpr Cue kStrangerShoutTiltDb = {8, 1.5F};
// One reader's pace varies by 0.09. Between people, and between reading and giving orders, it
// varies about twice as much.
constexpr Cue kPaceChange = {0.27F, 0.045F};
constexpr Cue kStrangerPaceChange = {0.45F, 0.08F};
// A few syllables, or a loud background, give a rougher pace.
constexpr float kSteadySyllables = 8;
constexpr float kFewestSyllables = 4;
constexpr float kClearDb = 22;
// Long pauses that break speech into scraps. Readers pause as long, but between whole phrases.
constexpr int kHesitantPauses = 2;
constexpr Cue kHesitantPauseShare = {0.25F, 0.03F};
constexpr Cue kHesitantScrapSyllables = {7, -0.8F};

// Less speech than this shows no style, and too little of a voice to show feeling.
constexpr float kStyleSeconds = 0.35F;
constexpr float kEmotionSeconds = 0.8F;
// A background this near to the voice changes its measures as much as feeling does.
constexpr float kEmotionClarityDb = 18;
// From the model's log odds for an emotion to the log odds that it is right in a voice that the
// model has not learned (RAVDESS's actors 1 to 8). Happiness and sadness never reach even odds.
constexpr std::array<Cue, delivery_heads::kEmotions> kEmotionCues = {{{-0.4F, 1}, {-0.3F, 0.5F}}};
// No emotion is right more often than three times in four.
constexpr float kHighestEmotionLogOdds = 1.1F;

// Gathers the labels that score high enough.
struct Found {
  void Add(size_t label, float log_odds) {
    if (!(log_odds > kLeastLogOdds)) return;
    const float score = 1 / (1 + std::exp(-log_odds));
    if (score > least) labels.push_back({kLabelNames[label], score});
  }

  // Spares most utterances the exponential.
  static constexpr float kLeastLogOdds = -3;
  float least;
  HeardDeliveries labels = {};
};

float Shouting(Measures m, const UsualVoice& usual) {
  const float octaves = m[kPitchOctaves] - usual.measures()[kPitchOctaves];
  const float tilt_db = m[kSpectralTiltDb] - usual.measures()[kSpectralTiltDb];
  return usual.knows_tone()
             ? std::min(kShoutOctaves(octaves), kShoutTiltDb(tilt_db))
             : std::min(kStrangerShoutOctaves(octaves), kStrangerShoutTiltDb(tilt_db));
}

void AddTiming(Measures m, const UsualVoice& usual, Found& found) {
  if (m[kLongPauses] >= kHesitantPauses) {
    const float scrap = m[kSyllables] / (m[kLongPauses] + 1);
    const float hesitant =
        std::min(kHesitantPauseShare(m[kPauseShare]), kHesitantScrapSyllables(scrap));
    found.Add(kHesitant, hesitant);
    // Words are drawn out before a pause, so a hesitant turn's pace says nothing more.
    if (hesitant > 0) return;
  }
  if (m[kPaceKnown] == 0 || m[kSyllables] < kFewestSyllables) return;
  float change = m[kPace] - usual.measures()[kPace];
  change *= std::min(m[kSyllables] / kSteadySyllables, 1.0F);
  if (m[kClarityDb] < kClearDb) change *= 2.0F / 3;
  const Cue& cue = usual.knows_pace() ? kPaceChange : kStrangerPaceChange;
  found.Add(change > 0 ? kFast : kSlow, cue(std::abs(change)));
}

void AddEmotion(Measures m, const UsualVoice& usual, Found& found) {
  using delivery_heads::kLimits;
  // People differ from one another more than one person's moods do.
  if (!usual.knows_tone()) return;
  if (m[kSpeechSeconds] < kEmotionSeconds || m[kClarityDb] < kEmotionClarityDb) return;
  delivery_heads::Logits logits = delivery_heads::kBias;
  for (size_t i = 0; i < kCount; ++i) {
    const float distance = std::clamp(m[i] - usual.measures()[i], -kLimits[i], kLimits[i]);
    for (size_t e = 0; e < logits.size(); ++e)
      logits[e] += delivery_heads::kWeights[i][e] * distance;
  }
  const size_t best = logits[0] >= logits[1] ? 0 : 1;
  // Its rivals only lower its odds.
  if (kEmotionCues[best](logits[best]) <= Found::kLeastLogOdds) return;
  float rivals = 1;
  for (size_t e = 0; e < logits.size(); ++e) rivals += e == best ? 0 : std::exp(logits[e]);
  const float log_odds = kEmotionCues[best](logits[best] - std::log(rivals));
  found.Add(kFirstEmotion + best, std::min(log_odds, kHighestEmotionLogOdds));
}

}  // namespace

HeardDeliveries LabelDelivery(uint32_t version, Measures measures, const UsualVoice& usual,
                              bool emotions, float least) {
  if (version != prosody::kVersion || measures.size() != kCount) return {};
  if (measures[kSpeechSeconds] < kStyleSeconds) return {};
  Found found = {least};
  const float whispering =
      std::min(kWhisperVoicing(measures[kVoicing]), kWhisperPeriodicity(measures[kPeriodicity]));
  found.Add(kWhispering, whispering);
  const bool voiced = whispering <= 0 && measures[kPitchHz] > 0;
  if (voiced) found.Add(kShouting, Shouting(measures, usual));
  AddTiming(measures, usual, found);
  if (voiced && emotions) AddEmotion(measures, usual, found);
  std::ranges::sort(found.labels, std::greater(), &HeardDelivery::score);
  return std::move(found.labels);
}

absl::Span<const std::string_view> DeliveryLabels() { return kLabelNames; }

absl::Span<const std::string_view> EmotionLabels() {
  return DeliveryLabels().subspan(kFirstEmotion);
}

}  // namespace earwitness
