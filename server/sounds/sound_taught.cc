#include "server/sounds/sound_taught.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <vector>

#include "proto/support/status_macros.h"
#include "server/sounds/sound_frames.h"
#include "storage/index/embedding.h"
#include "storage/index/space_index.h"

namespace earwitness {
namespace {

// Beside the first, which is the mean of the others.
constexpr size_t kMostExamples = 24;
// A long clip, such as a machine's whole cycle, gives an example for each stretch of this length.
constexpr size_t kStretchSamples = 5 * size_t{16000};
// Where the listener puts a sound that lies 8 dB under speech.
constexpr float kBehindSpeechDb = -28;

absl::Status AddExamples(const SoundTagger& tagger, absl::Span<const float> stretch,
                         std::vector<stored::Embedding>& examples) {
  const SoundLevels levels(stretch);
  if (levels.peak_db < kQuietDb) return absl::OkStatus();
  // The embedding moves with the level, so learn the sound both alone and as it is behind speech.
  for (const float gain_db : {GainForSound(levels), kBehindSpeechDb - levels.active_db}) {
    std::vector<SoundFrame> frames;
    for (const auto window : SpreadWindows(stretch, SoundTagger::kHopSamples)) {
      ASSIGN_OR_RETURN(frames.emplace_back(), TagWindow(tagger, window, gain_db));
    }
    examples.push_back(Quantize(tagger.model_id(), PoolEmbedding(frames)));
  }
  return absl::OkStatus();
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

absl::Status TeachSound(const SoundTagger& tagger, absl::Span<const float> clip,
                        stored::TaughtSound& sound) {
  if (!std::ranges::all_of(clip, [](float sample) { return std::isfinite(sample); })) {
    return absl::InvalidArgumentError("the clip holds samples that are not numbers");
  }
  if (SoundLevels(clip).peak_db < kQuietDb) {
    return absl::InvalidArgumentError("the clip is silent; record the sound from closer by");
  }
  const bool keeps = !sound.examples().empty() && sound.examples(0).model_id() == tagger.model_id();
  std::vector<stored::Embedding> examples;
  if (keeps) examples.assign(std::next(sound.examples().begin()), sound.examples().end());
  const size_t stretches = std::max<size_t>(clip.size() / kStretchSamples, 1);
  for (size_t i = 0; i < stretches; ++i) {
    RETURN_IF_ERROR(AddExamples(
        tagger, clip.subspan(i * clip.size() / stretches, clip.size() / stretches), examples));
    while (examples.size() > kMostExamples) DropOne(examples);
  }

  std::vector<float> mean;
  for (const stored::Embedding& example : examples) AddDirection(Dequantize(example), mean);
  sound.clear_examples();
  *sound.add_examples() = Quantize(tagger.model_id(), mean);
  sound.mutable_examples()->Add(examples.begin(), examples.end());
  sound.set_clip_count(keeps ? sound.clip_count() + 1 : 1);
  return absl::OkStatus();
}

float Likeness(const stored::TaughtSound& sound, const stored::Embedding& heard) {
  float best = 0;
  for (const stored::Embedding& example : sound.examples()) {
    best = std::max(best, Cosine(heard, example));
  }
  return best;
}

TaughtSounds::TaughtSounds(const SpaceIndex& index) {
  for (const auto& [id, sound] : index.taught_sounds()) sounds_.push_back(sound);
}

}  // namespace earwitness
