#include "server/ingest/sample_quality.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "proto/support/proto_time.h"
#include "server/audio/decoder.h"
#include "server/ingest/hearing/speech_buffer.h"

namespace earwitness {
namespace {

// Under one step of 16-bit audio: padding, and no background.
constexpr float kPaddingPower = 1e-10F;
constexpr float kUsableChance = 0.5F;
// Speech has gaps, so its quietest frames are background.
constexpr float kQuietestShare = 0.05F;
// A sound's frames lie within 20 dB of its loudest.
constexpr float kSoundRange = 0.01F;
// A sound may be steady, so only a start or an end this long, 12 dB under its peak, is background.
// The sound then stands 6 dB over that.
constexpr size_t kEdgeFrames = 8;
constexpr float kEdgeDrop = 0.25F;

// Clipped speech may have been made quieter since, and a codec ripples its flat tops. So it is told
// by how many samples crowd under its own peak: in clean speech, far fewer than `kCrowded`.
constexpr float kPeakQuantile = 0.999F;
constexpr float kNearPeak = 0.85F;
constexpr float kCrowded = 0.02F;
// A clean tone crowds under its peak too, so a sound must reach full scale.
constexpr float kFullScale = 0.98F;

constexpr float kFairNoiseDb = 15;
constexpr float kPoorNoiseDb = 8;
constexpr float kFairClipping = 0.01F;
constexpr float kPoorClipping = 0.1F;

std::vector<float> FramePowers(absl::Span<const float> samples) {
  std::vector<float> powers;
  for (; std::ssize(samples) >= kFrame; samples.remove_prefix(kFrame)) {
    const float energy =
        std::inner_product(samples.begin(), samples.begin() + kFrame, samples.begin(), 0.0F);
    powers.push_back(std::isfinite(energy) ? energy / kFrame : 0);
  }
  return powers;
}

// 0 if there are no values.
float QuantileOf(std::vector<float> values, float share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + static_cast<int64_t>(share * (values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

void AppendMagnitudes(absl::Span<const float> samples, size_t frame, std::vector<float>& to) {
  for (const float sample : samples.subspan(frame * kFrame, kFrame)) to.push_back(std::abs(sample));
}

int64_t CountFrom(const std::vector<float>& values, float least) {
  return std::ranges::count_if(values, [&](float value) { return value >= least; });
}

}  // namespace

void SampleMeter::AddSpeech(absl::Span<const float> samples, absl::Span<const float> chances) {
  std::vector<float> powers = FramePowers(samples);
  std::vector<float> magnitudes;
  for (size_t i = 0; i < std::min(powers.size(), chances.size()); ++i) {
    if (chances[i] < kUsableChance || powers[i] < kPaddingPower) continue;
    signal_ += powers[i];
    AppendMagnitudes(samples, i, magnitudes);
  }
  const int64_t size = std::ssize(magnitudes);
  usable_ += size;
  std::erase_if(powers, [](float power) { return power < kPaddingPower; });
  background_ += static_cast<double>(QuantileOf(std::move(powers), kQuietestShare)) * size / kFrame;
  const int64_t crowd = CountFrom(magnitudes, kNearPeak * QuantileOf(magnitudes, kPeakQuantile));
  if (crowd > kCrowded * size) clipped_ += crowd;
}

void SampleMeter::AddSound(absl::Span<const float> samples) {
  const std::vector<float> powers = FramePowers(samples);
  if (powers.empty()) return;
  const float loudest = std::ranges::max(powers);
  const size_t edge = std::min(kEdgeFrames, powers.size());
  const float background =
      std::min(std::accumulate(powers.begin(), powers.begin() + edge, 0.0F) / edge,
               std::accumulate(powers.end() - edge, powers.end(), 0.0F) / edge);
  const bool shows_background =
      background >= kPaddingPower && background < kEdgeDrop * kEdgeDrop * loudest;
  const float least = std::max(
      {kPaddingPower, kSoundRange * loudest, shows_background ? background / kEdgeDrop : 0});
  std::vector<float> magnitudes;
  for (size_t i = 0; i < powers.size(); ++i) {
    if (powers[i] < least) continue;
    AppendMagnitudes(samples, i, magnitudes);
    if (!shows_background) continue;
    signal_ += powers[i];
    background_ += background;
  }
  usable_ += std::ssize(magnitudes);
  clipped_ += CountFrom(magnitudes, kFullScale);
}

v1::SampleQuality SampleMeter::Quality() const {
  v1::SampleQuality quality;
  quality.set_grade(v1::SampleQuality::GRADE_GOOD);
  *quality.mutable_usable_duration() = ToProto(SamplesToDuration(usable_));
  if (background_ > 0) {
    const auto decibels =
        static_cast<float>(10 * std::log10(std::max(signal_ / background_ - 1, 0.1)));
    quality.set_signal_to_noise_db(std::round(decibels * 10) / 10);
    if (decibels < kFairNoiseDb) {
      AddProblem(v1::SampleProblem::KIND_NOISY, GradeOf(decibels < kPoorNoiseDb),
                 "The background is loud. Record again in a quiet room, or nearer the microphone.",
                 quality);
    }
  }
  quality.set_clipped_share(static_cast<float>(clipped_) / std::max<int64_t>(usable_, 1));
  if (quality.clipped_share() >= kFairClipping) {
    AddProblem(v1::SampleProblem::KIND_CLIPPED, GradeOf(quality.clipped_share() >= kPoorClipping),
               "The recording is so loud that it is distorted. Record again further from the "
               "microphone, or with its gain turned down.",
               quality);
  }
  return quality;
}

void AddProblem(v1::SampleProblem::Kind kind, v1::SampleQuality::Grade grade,
                std::string_view advice, v1::SampleQuality& quality, std::string_view other) {
  auto& problems = *quality.mutable_problems();
  v1::SampleProblem& problem = *problems.Add();
  problem.set_kind(kind);
  problem.set_grade(grade);
  problem.set_advice(advice);
  problem.set_other(other);
  for (int i = problems.size() - 1; i > 0 && problems[i - 1].grade() < grade; --i) {
    problems.SwapElements(i - 1, i);
  }
  quality.set_grade(std::max(quality.grade(), grade));
}

}  // namespace earwitness
