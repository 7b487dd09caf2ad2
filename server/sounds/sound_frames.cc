#include "server/sounds/sound_frames.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "models/sound/sound_print.h"
#include "proto/support/status_macros.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

constexpr size_t kWindowSize = SoundTagger::kWindowSamples;

float SquareSum(absl::Span<const float> values) {
  return std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0F);
}

float MeanDb(float sum, size_t count) {
  return 10 * std::log10(sum / static_cast<float>(std::max<size_t>(count, 1)) + 1e-12F);
}

std::vector<float> PoolEmbedding(absl::Span<const SoundFrame> frames) {
  constexpr float kLouderDb = 15;
  const float loudest = std::ranges::max_element(frames, {}, &SoundFrame::level_db)->level_db;
  std::vector<float> sum(frames.front().embedding.size());
  for (const SoundFrame& frame : frames) {
    if (frame.level_db < loudest - kLouderDb) continue;
    std::ranges::transform(sum, frame.embedding, sum.begin(), std::plus());
  }
  // Roots keep a few large activations from deciding a cosine.
  for (float& value : sum) value = std::copysign(std::sqrt(std::abs(value)), value);
  return sum;
}

// Adds the mean of the frames' descriptions, weighted by amplitude, to `sum`.
void AddDescriptions(absl::Span<const SoundFrame> frames, std::vector<float>& sum) {
  const auto amplitude = [](const SoundFrame& frame) {
    return std::pow(10.0F, frame.level_db / 20);
  };
  float total = 0;
  for (const SoundFrame& frame : frames) total += amplitude(frame);
  for (const SoundFrame& frame : frames) {
    const float weight = amplitude(frame) / total;
    sum.resize(std::max(sum.size(), frame.description.size()));
    for (size_t i = 0; i < frame.description.size(); ++i) sum[i] += weight * frame.description[i];
  }
}

}  // namespace

SoundLevels::SoundLevels(absl::Span<const float> samples) {
  constexpr size_t kBlock = 512;
  std::vector<float> sums;
  for (size_t at = 0; at < samples.size(); at += kBlock) {
    sums.push_back(SquareSum(samples.subspan(at, kBlock)));
  }
  const float peak = sums.empty() ? 0 : std::ranges::max(sums);
  mean_db = MeanDb(std::reduce(sums.begin(), sums.end()), samples.size());
  peak_db = MeanDb(peak, kBlock);
  std::erase_if(sums, [&](float sum) { return sum < peak / 1000; });
  active_db = MeanDb(std::reduce(sums.begin(), sums.end()), sums.size() * kBlock);
}

absl::StatusOr<SoundFrame> TagWindow(const SoundTagger& tagger, absl::Span<const float> window,
                                     float gain_db, bool described) {
  const float gain = std::pow(10.0F, gain_db / 20);
  std::vector<float> samples(kWindowSize);
  for (size_t at = 0; at < kWindowSize && !window.empty(); at += window.size()) {
    std::ranges::transform(window.subspan(0, kWindowSize - at), &samples[at],
                           [&](float sample) { return gain * sample; });
  }
  ASSIGN_OR_RETURN(std::vector<SoundTagger::Frame> frames, tagger.Tag(samples));
  return SoundFrame{std::move(frames.front()), SoundLevels(window).mean_db,
                    described ? sound_print::Describe(samples) : std::vector<float>()};
}

float GainForSound(const SoundLevels& levels) {
  constexpr float kWellHeardDb = -32;
  constexpr float kMostGainDb = 18;
  return std::clamp(kWellHeardDb - levels.active_db, 0.0F, kMostGainDb);
}

std::vector<absl::Span<const float>> SpreadWindows(absl::Span<const float> samples, size_t hop) {
  const size_t slack = samples.size() - std::min(samples.size(), kWindowSize);
  // A last fifth of a hop is not worth another window.
  const size_t steps = (slack + hop * 4 / 5) / hop;
  std::vector<absl::Span<const float>> windows;
  for (size_t i = 0; i <= steps; ++i) {
    windows.push_back(samples.subspan(steps == 0 ? 0 : slack * i / steps, kWindowSize));
  }
  return windows;
}

SoundSample PoolFrames(const SoundTagger& tagger, absl::Span<const SoundView> views) {
  std::vector<float> direction;
  std::vector<float> description;
  for (const SoundView& view : views) {
    if (view.holds_speech || view.frames.empty()) continue;
    AddDirection(PoolEmbedding(view.frames), direction);
    AddDescriptions(view.frames, description);
  }
  SoundSample sample;
  if (!direction.empty()) sample.embedding = Quantize(tagger.model_id(), direction);
  if (!description.empty()) {
    sample.print = Quantize(sound_print::kModelId, sound_print::Balance(std::move(description)));
  }
  return sample;
}

void AddDirection(absl::Span<const float> vector, std::vector<float>& sum) {
  const float length = std::sqrt(SquareSum(vector));
  sum.resize(vector.size());
  for (size_t i = 0; i < vector.size() && length > 0; ++i) sum[i] += vector[i] / length;
}

}  // namespace earwitness
