#include "server/sounds/sound_taught.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "proto/support/status_macros.h"
#include "storage/index/embedding.h"
#include "storage/index/space_index.h"

namespace earwitness {
namespace {

// Beside the first, which is the mean of the others.
constexpr size_t kMostExamples = 24;
constexpr size_t kMostPrints = 16;
// A long clip, such as a machine's whole cycle, gives an example for each stretch of this length.
constexpr size_t kStretchSamples = 5 * size_t{16000};
// Where the listener puts a sound that lies 8 dB under speech.
constexpr float kBehindSpeechDb = -28;

// The likeness at which a taught sound is as likely right as wrong, which about 1% of other sounds
// reach (half of ESC-50's classes), and the likeness that multiplies its odds by e.
struct TaughtScale {
  float Odds(float likeness) const { return std::exp((likeness - even) / step); }

  float even;
  float step;
  // What the print counts for in the likeness. The rest is the tagger's embedding.
  float print_share = 0;
};
constexpr TaughtScale kLearnedScale = {0.6F, 0.03F, 2.0F / 3};
constexpr TaughtScale kSpectralScale = {0.575F, 0.03F, 1};
// For clips that were taught before there were prints.
constexpr TaughtScale kLearnedScaleWithoutPrints = {0.755F, 0.025F};
constexpr TaughtScale kSpectralScaleWithoutPrints = {0.47F, 0.05F};

absl::StatusOr<SoundSample> SampleOf(const SoundTagger& tagger, absl::Span<const float> stretch,
                                     float gain_db, bool described) {
  std::vector<SoundFrame> frames;
  for (const auto window : SpreadWindows(stretch, SoundTagger::kHopSamples)) {
    ASSIGN_OR_RETURN(frames.emplace_back(), TagWindow(tagger, window, gain_db, described));
  }
  return PoolFrames(tagger, {{.frames = frames}});
}

float NearestCosine(const google::protobuf::RepeatedPtrField<stored::Embedding>& known,
                    const stored::Embedding& heard) {
  float best = 0;
  for (const stored::Embedding& one : known) best = std::max(best, Cosine(heard, one));
  return best;
}

// Drops the older of the two examples that are most alike.
void DropOne(std::vector<stored::Embedding>& examples) {
  auto dropped = examples.begin();
  float nearest = -1;
  for (auto a = examples.begin(); a != examples.end(); ++a) {
    for (auto b = std::next(a); b != examples.end(); ++b) {
      if (const float cosine = Cosine(*a, *b); cosine > nearest) {
        nearest = cosine;
        dropped = a;
      }
    }
  }
  examples.erase(dropped);
}

}  // namespace

absl::StatusOr<SoundSample> TeachSound(const SoundTagger& tagger, absl::Span<const float> clip,
                                       stored::TaughtSound& sound) {
  if (!std::ranges::all_of(clip, [](float sample) { return std::isfinite(sample); })) {
    return absl::InvalidArgumentError("the clip holds samples that are not numbers");
  }
  const bool keeps = !sound.examples().empty() && sound.examples(0).model_id() == tagger.model_id();
  std::vector<stored::Embedding> examples;
  if (keeps) examples.assign(std::next(sound.examples().begin()), sound.examples().end());
  std::vector<stored::Embedding> prints;
  if (keeps) prints.assign(sound.prints().begin(), sound.prints().end());
  std::optional<SoundSample> first;
  const size_t stretches = std::max<size_t>(clip.size() / kStretchSamples, 1);
  for (size_t i = 0; i < stretches; ++i) {
    const auto stretch = clip.subspan(i * clip.size() / stretches, clip.size() / stretches);
    const SoundLevels levels(stretch);
    if (levels.peak_db < kQuietDb) continue;
    // The embedding moves with the level, so learn the sound both alone and as it is behind speech.
    ASSIGN_OR_RETURN(const SoundSample alone,
                     SampleOf(tagger, stretch, GainForSound(levels), /*described=*/true));
    ASSIGN_OR_RETURN(
        const SoundSample behind,
        SampleOf(tagger, stretch, kBehindSpeechDb - levels.active_db, /*described=*/false));
    if (!first) first = alone;
    examples.insert(examples.end(), {alone.embedding, behind.embedding});
    prints.push_back(alone.print);
    while (examples.size() > kMostExamples) DropOne(examples);
    while (prints.size() > kMostPrints) DropOne(prints);
  }
  if (!first) {
    return absl::InvalidArgumentError("the clip is silent; record the sound from closer by");
  }

  std::vector<float> mean;
  for (const stored::Embedding& example : examples) AddDirection(Dequantize(example), mean);
  sound.clear_examples();
  *sound.add_examples() = Quantize(tagger.model_id(), mean);
  sound.mutable_examples()->Add(examples.begin(), examples.end());
  sound.mutable_prints()->Assign(prints.begin(), prints.end());
  sound.set_clip_count(keeps ? sound.clip_count() + 1 : 1);
  return *std::move(first);
}

float TaughtOdds(const SoundTagger& tagger, const stored::TaughtSound& sound,
                 const SoundSample& heard, float allowance) {
  if (sound.examples().empty() || !Comparable(sound.examples(0), heard.embedding)) return 0;
  const bool learned = !tagger.labels().empty();
  const float cosine = NearestCosine(sound.examples(), heard.embedding);
  float odds = 0;
  if (!sound.prints().empty()) {
    const TaughtScale& scale = learned ? kLearnedScale : kSpectralScale;
    const float prints = NearestCosine(sound.prints(), heard.print) + allowance;
    odds = scale.Odds(std::lerp(cosine, prints, scale.print_share));
  }
  if (sound.prints_size() < std::clamp<int>(sound.clip_count(), 1, kMostPrints)) {
    const TaughtScale& scale = learned ? kLearnedScaleWithoutPrints : kSpectralScaleWithoutPrints;
    odds = std::max(odds, scale.Odds(cosine));
  }
  return odds;
}

TaughtSounds::TaughtSounds(const SpaceIndex& index) {
  for (const auto& [id, sound] : index.taught_sounds()) sounds_.push_back(sound);
}

}  // namespace earwitness
