#include "server/ingest/sound_taught.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/status_macros.h"
#include "storage/embedding.h"
#include "storage/space_index.h"

namespace earwitness {

std::vector<float> MeanEmbedding(absl::Span<const SoundTagger::Frame> frames) {
  std::vector<float> mean(frames.front().embedding.size());
  for (const SoundTagger::Frame& frame : frames) {
    std::ranges::transform(mean, frame.embedding, mean.begin(), std::plus());
  }
  return mean;
}

absl::Status TeachSound(const SoundTagger& tagger, absl::Span<const float> clip,
                        stored::TaughtSound& sound) {
  if (std::ranges::none_of(clip, [](float sample) { return std::abs(sample) > 1e-3F; })) {
    return absl::InvalidArgumentError("the clip is silent; record the sound from closer by");
  }
  ASSIGN_OR_RETURN(const std::vector<SoundTagger::Frame> frames, tagger.Tag(clip));
  *sound.add_examples() = Quantize(tagger.model_id(), MeanEmbedding(frames));
  sound.set_clip_count(sound.clip_count() + 1);
  return absl::OkStatus();
}

float TaughtScore(const SoundTagger& tagger, const stored::TaughtSound& sound,
                  absl::Span<const SoundTagger::Frame> frames) {
  const stored::Embedding heard = Quantize(tagger.model_id(), MeanEmbedding(frames));
  float best = 0;
  for (const stored::Embedding& example : sound.examples()) {
    best = std::max(best, Cosine(heard, example));
  }
  return std::clamp((best - 0.62F) * 10, 0.0F, 1.0F);
}

TaughtSounds::TaughtSounds(const SpaceIndex& index) {
  for (const auto& [id, sound] : index.taught_sounds()) sounds_.push_back(sound);
}

}  // namespace earwitness
