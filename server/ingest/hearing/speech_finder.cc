#include "server/ingest/hearing/speech_finder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// The detector costs much less for each frame when it is given several.
constexpr int64_t kBatch = 8 * kFrame;
// A shorter gap is filled with zeros, so that the detector keeps its state.
constexpr int64_t kShortGap = Millis(500);

// The detector starts to miss speech whose peaks lie under -50 dB, so quiet audio is raised towards
// this level (-40 dB). Raising it further lost whispers.
constexpr float kLeastPeak = 0.01F;
constexpr float kMostGain = 30;
// For each frame: the peak halves in a second and a half.
constexpr float kPeakDecay = 0.985F;
// Under one step of 16-bit audio.
constexpr float kSilence = 1e-5F;

bool IsSpeech(float chance) { return chance >= kFaintSpeech; }

}  // namespace

SpeechFinder::SpeechFinder(const VoiceDetector& detector, Segmenter::Options options, int64_t start)
    : detector_(detector), segmenter_(options, start), scored_(start), end_(start) {
  buffer_.Append(start, {});
}

absl::Status SpeechFinder::Push(int64_t position, absl::Span<const float> samples) {
  if (const int64_t gap = position - end_; gap > 0) {
    buffer_.Append(end_, std::vector<float>(std::min(gap, kShortGap)));
    end_ += std::min(gap, kShortGap);
    if (gap > kShortGap) {
      RETURN_IF_ERROR(CatchUp());
      state_ = {};
      scored_ = position;
    }
  }
  buffer_.Append(position, samples);
  end_ = position + std::ssize(samples);
  return end_ - scored_ >= kBatch ? CatchUp() : absl::OkStatus();
}

absl::Status SpeechFinder::CatchUp() {
  const int64_t frames = (end_ - scored_) / kFrame;
  if (frames == 0) return absl::OkStatus();
  std::vector<float> samples = buffer_.Samples({scored_, scored_ + frames * kFrame});
  std::vector<float> levels(frames);
  for (int64_t i = 0; i < frames; ++i) {
    const absl::Span<float> frame = absl::MakeSpan(samples).subspan(i * kFrame, kFrame);
    const float energy = std::inner_product(frame.begin(), frame.end(), frame.begin(), 0.0F);
    levels[i] = std::sqrt(energy / kFrame);
    peak_ = std::max({levels[i], peak_ * kPeakDecay, kLeastPeak / kMostGain});
    if (peak_ >= kLeastPeak) continue;
    for (float& sample : frame) sample *= kLeastPeak / peak_;
  }
  std::vector<float> chances(frames);
  if (std::ranges::max(levels) >= kSilence) {
    ASSIGN_OR_RETURN(chances, detector_.Push(samples, state_));
  } else {
    state_ = {};
  }
  buffer_.AppendChances(chances);
  for (int64_t i = 0; i < frames; ++i, scored_ += kFrame) {
    segmenter_.Push(scored_, chances[i], levels[i]);
  }
  return absl::OkStatus();
}

absl::Status SpeechFinder::Cut() {
  RETURN_IF_ERROR(CatchUp());
  segmenter_.Cut(end_);
  return absl::OkStatus();
}

Range TrimToSpeech(const SpeechBuffer& buffer, Range range) {
  // A lone frame is a flicker of the detector.
  const std::vector<float> chances = buffer.Chances(range);
  const auto both = [](float a, float b) { return IsSpeech(a) && IsSpeech(b); };
  const auto first = std::adjacent_find(chances.begin(), chances.end(), both);
  if (first == chances.end()) return {range.begin, range.begin};
  const auto last = std::adjacent_find(chances.rbegin(), chances.rend(), both).base();
  return {range.begin + (first - chances.begin()) * kFrame,
          std::min(range.end, range.begin + (last - chances.begin()) * kFrame)};
}

std::vector<float> WithoutPauses(const SpeechBuffer& buffer, Range range, int64_t longest_pause) {
  const std::vector<float> chances = buffer.Chances(range);
  std::vector<float> samples = buffer.Samples(range);
  const int64_t reach = longest_pause / kFrame / 2;
  auto kept = samples.begin();
  for (int64_t i = 0; i < std::ssize(chances); ++i) {
    if (std::none_of(chances.begin() + std::max<int64_t>(i - reach, 0),
                     chances.begin() + std::min(i + reach + 1, std::ssize(chances)), IsSpeech)) {
      continue;
    }
    const auto frame = samples.begin() + i * kFrame;
    const int64_t size = std::min(kFrame, samples.end() - frame);
    if (kept != frame) std::copy_n(frame, size, kept);
    kept += size;
  }
  samples.erase(kept, samples.end());
  return samples;
}

int64_t SpeechIn(const SpeechBuffer& buffer, Range range, float least_chance) {
  const auto counts = [&](float chance) { return chance >= least_chance; };
  return std::ranges::count_if(buffer.Chances(range), counts) * kFrame;
}

}  // namespace earwitness
