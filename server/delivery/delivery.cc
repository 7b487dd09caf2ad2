#include "server/delivery/delivery.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <string_view>

#include "models/prosody/prosody.h"
#include "server/delivery/delivery_heads.h"

namespace earwitness {
namespace {

using enum prosody::Position;
using Measures = absl::Span<const float>;

enum Label : uint8_t { kWhispering, kShouting, kFast, kSlow, kHesitant, kFirstEmotion };
constexpr std::array<std::string_view, kFirstEmotion + delivery_heads::kEmotions> kLabelNames = {
    "whispering", "shouting", "fast", "slow", "hesitant", "angry", "happy", "sad", "anxious"};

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
// Even when the speech is plainly not ordinary, the likeliest emotion needs this chance.
constexpr float kLeastEmotionChance = 0.16F;

void Add(Label label, float log_odds, HeardDeliveries& heard) {
  if (log_odds > 0) heard.push_back({kLabelNames[label], 1 / (1 + std::exp(-log_odds))});
}

float Shouting(Measures m, const UsualVoice& usual) {
  const float octaves = m[kPitchOctaves] - usual.measures()[kPitchOctaves];
  const float tilt_db = m[kSpectralTiltDb] - usual.measures()[kSpectralTiltDb];
  return usual.knows_tone()
             ? std::min(kShoutOctaves(octaves), kShoutTiltDb(tilt_db))
             : std::min(kStrangerShoutOctaves(octaves), kStrangerShoutTiltDb(tilt_db));
}

void AddTiming(Measures m, const UsualVoice& usual, HeardDeliveries& heard) {
  if (m[kLongPauses] >= kHesitantPauses) {
    const float scrap = m[kSyllables] / (m[kLongPauses] + 1);
    const float hesitant =
        std::min(kHesitantPauseShare(m[kPauseShare]), kHesitantScrapSyllables(scrap));
    Add(kHesitant, hesitant, heard);
    // Words are drawn out before a pause, so a hesitant turn's pace says nothing more.
    if (hesitant > 0) return;
  }
  if (m[kPaceKnown] == 0 || m[kSyllables] < kFewestSyllables) return;
  float change = m[kPace] - usual.measures()[kPace];
  change *= std::min(m[kSyllables] / kSteadySyllables, 1.0F);
  if (m[kClarityDb] < kClearDb) change *= 2.0F / 3;
  const Cue& cue = usual.knows_pace() ? kPaceChange : kStrangerPaceChange;
  Add(change > 0 ? kFast : kSlow, cue(std::abs(change)), heard);
}

void AddEmotion(Measures m, const UsualVoice& usual, HeardDeliveries& heard) {
  if (m[kSpeechSeconds] < kEmotionSeconds || m[kClarityDb] < kEmotionClarityDb) return;
  const delivery_heads::Head& head =
      usual.knows_tone() ? delivery_heads::kKnownVoice : delivery_heads::kStranger;
  delivery_heads::Measures distances;
  for (size_t i = 0; i < kCount; ++i) {
    distances[i] = std::min(std::max(m[i] - usual.measures()[i], -head.limits[i]), head.limits[i]);
  }
  delivery_heads::Logits logits = head.bias;
  for (size_t i = 0; i < kCount; ++i) {
    for (size_t e = 0; e < logits.size(); ++e) {
      logits[e] +=
          head.weights[i][e] * distances[i] + head.size_weights[i][e] * std::abs(distances[i]);
    }
  }
  const size_t best = std::ranges::max_element(logits) - logits.begin();
  // Under log(1 / 4), the four together cannot outweigh ordinary speech.
  if (logits[best] < -1.39F) return;
  float odds = 0;
  for (const float logit : logits) odds += std::exp(logit);
  const float chance = std::exp(logits[best]) / (1 + odds);
  if (odds > 1 && chance >= kLeastEmotionChance) {
    heard.push_back({kLabelNames[kFirstEmotion + best], chance});
  }
}

}  // namespace

HeardDeliveries LabelDelivery(uint32_t version, Measures measures, const UsualVoice& usual,
                              bool emotions) {
  HeardDeliveries heard;
  if (version != prosody::kVersion || measures.size() != kCount) return heard;
  if (measures[kSpeechSeconds] < kStyleSeconds) return heard;
  Add(kWhispering,
      std::min(kWhisperVoicing(measures[kVoicing]), kWhisperPeriodicity(measures[kPeriodicity])),
      heard);
  const bool voiced = heard.empty() && measures[kPitchHz] > 0;
  if (voiced) Add(kShouting, Shouting(measures, usual), heard);
  AddTiming(measures, usual, heard);
  std::ranges::sort(heard, std::greater(), &HeardDelivery::score);
  const size_t styles = heard.size();
  if (voiced && emotions) AddEmotion(measures, usual, heard);
  // A style explains the same measures more simply, so an emotion is never the surer of the two.
  if (styles > 0 && heard.size() > styles) {
    heard.back().score = std::min(heard.back().score, heard[styles - 1].score);
  }
  return heard;
}

absl::Span<const std::string_view> DeliveryLabels() { return kLabelNames; }

absl::Span<const std::string_view> EmotionLabels() {
  return DeliveryLabels().subspan(kFirstEmotion);
}

}  // namespace earwitness
