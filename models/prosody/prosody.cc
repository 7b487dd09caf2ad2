#include "models/prosody/prosody.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <string_view>
#include <vector>

#include "models/prosody/prosody_frames.h"
#include "models/prosody/prosody_syllables.h"

namespace earwitness::prosody {
namespace {

// A shorter gap is the closure of a consonant.
constexpr float kPauseSeconds = 0.2F;
constexpr float kLongPauseLeast = 0.5F;
// A shorter sound between pauses is a click or a breath.
constexpr float kShortestRunSeconds = 0.09F;
// Whispers stay under this share of voiced frames, and the roughest voices over it.
constexpr float kLeastVoicing = 0.2F;
// A typical reader's times, by least squares on LibriSpeech train-clean.
constexpr float kSecondsPerSyllable = 0.11F;
constexpr float kSecondsPerConsonant = 0.045F;
constexpr float kSecondsPerRun = 0.21F;
constexpr float kTypicalSyllablesPerSecond = 4.5F;

using Measures = std::vector<float>;

// Ratios are held within 60 dB either way.
float Decibels(float power, float reference) {
  constexpr float kLeast = 1e-6F;
  if (power <= 0 && reference <= 0) return 0;
  return 10 * std::log10((power + kLeast * reference) / (reference + kLeast * power));
}

float Seconds(size_t frames) { return static_cast<float>(frames) * kFrameSeconds; }

float Mean(absl::Span<const float> values) {
  if (values.empty()) return 0;
  return std::reduce(values.begin(), values.end()) / static_cast<float>(values.size());
}

float Spread(const std::vector<float>& values) {
  return Quantile(values, 0.9F) - Quantile(values, 0.1F);
}

float Between(const Bands& bands, int low_hz, int high_hz) {
  float power = 0;
  for (int b = 0; b < kBands; ++b) {
    if (kBandEdgesHz[b] >= low_hz && kBandEdgesHz[b + 1] <= high_hz) power += bands[b];
  }
  return power;
}

// It stops at 4 kHz, so that a telephone's band gives the same figure.
float Tilt(const Bands& bands) {
  return Decibels(Between(bands, 1000, 4000), Between(bands, 0, 1000));
}

// A stretch of speech with no pause in it.
using Run = absl::Span<const Frame>;

std::vector<Run> FindRuns(const std::vector<Frame>& frames) {
  std::vector<Run> runs;
  for (const Frame& frame : frames) {
    if (!frame.speech) continue;
    const bool joins = !runs.empty() && Seconds(&frame - runs.back().end()) < kPauseSeconds;
    if (!joins) runs.emplace_back(&frame, 1);
    runs.back() = Run(runs.back().data(), &frame + 1 - runs.back().data());
  }
  std::erase_if(runs, [](Run run) {
    return Seconds(std::ranges::count_if(run, &Frame::speech)) < kShortestRunSeconds;
  });
  // In a voiced utterance, a run with no pitch is a breath, a cough or a clatter.
  const auto voiced = [](Run run) {
    const auto pitched = std::ranges::count_if(run, [](const Frame& f) { return f.pitch_hz > 0; });
    return static_cast<float>(pitched) > kLeastVoicing * static_cast<float>(run.size());
  };
  if (!runs.empty() && voiced(std::ranges::max(runs, {}, &Run::size))) {
    std::erase_if(runs, std::not_fn(voiced));
  }
  return runs;
}

// Counts the peaks of loudness that stand 3 dB clear on each side.
int CountPeaks(const std::vector<Run>& runs) {
  int peaks = 0;
  for (const Run run : runs) {
    bool rising = true;
    float extreme = 0;
    for (const Frame& frame : run) {
      const float power = frame.speech ? Between(frame.bands, 250, 3000) : 0;
      if (rising ? power < extreme / 2 : power > extreme * 2) {
        peaks += rising ? 1 : 0;
        rising = !rising;
      }
      extreme = rising ? std::max(extreme, power) : std::min(extreme, power);
    }
    peaks += rising ? 1 : 0;
  }
  return peaks;
}

void MeasureTiming(const std::vector<Run>& runs, std::string_view transcript, Measures& out) {
  for (size_t i = 0; i < runs.size(); ++i) {
    out[kSpeechSeconds] += Seconds(runs[i].size());
    const float pause = i == 0 ? 0 : Seconds(runs[i].begin() - runs[i - 1].end());
    if (pause < kLongPauseLeast) continue;
    out[kLongPauses] += 1;
    out[kLongPauseSeconds] += pause;
  }
  const float seconds = out[kSpeechSeconds];
  out[kPauseShare] = std::max(1 - seconds / Seconds(runs.back().end() - runs[0].begin()), 0.0F);

  const SpokenLength length = SpokenLengthOf(transcript);
  const bool known = length.syllables > 0;
  out[kPaceKnown] = known ? 1 : 0;
  out[kSyllables] = static_cast<float>(known ? length.syllables : CountPeaks(runs));
  out[kSyllablesPerSecond] = out[kSyllables] / seconds;
  const float typical = known ? kSecondsPerSyllable * out[kSyllables] +
                                    kSecondsPerConsonant * static_cast<float>(length.consonants) +
                                    kSecondsPerRun * static_cast<float>(runs.size())
                              : out[kSyllables] / kTypicalSyllablesPerSecond;
  out[kPace] = std::log(typical / seconds);
}

void MeasurePitch(const std::vector<const Frame*>& speech, float median_power, Measures& out) {
  std::vector<float> octaves;
  std::vector<float> speeds;
  std::vector<float> wobbles;
  std::array<std::vector<float>, 2> by_loudness;
  size_t unbroken = 0;
  const Frame* previous = nullptr;
  for (const Frame* frame : speech) {
    if (frame->pitch_hz == 0) continue;
    unbroken = previous != nullptr && frame == previous + 1 ? unbroken + 1 : 1;
    previous = frame;
    octaves.push_back(std::log2(frame->pitch_hz));
    by_loudness[frame->power > median_power ? 1 : 0].push_back(octaves.back());
    if (unbroken < 3) continue;
    const auto last = absl::MakeConstSpan(octaves).last(3);
    // A step of over two semitones in a frame is the tracker's, not the voice's.
    speeds.push_back(std::min(6 * std::abs(last[2] - last[0]), 2.0F) / kFrameSeconds);
    wobbles.push_back(12 * std::abs(last[1] - (last[0] + last[2]) / 2));
  }
  out[kVoicing] = static_cast<float>(octaves.size()) / static_cast<float>(speech.size());
  if (speeds.empty()) return;
  out[kPitchOctaves] = Quantile(octaves, 0.5F);
  out[kPitchHz] = std::exp2(out[kPitchOctaves]);
  out[kPitchFloorOctaves] = Quantile(octaves, 0.1F);
  out[kPitchPeakOctaves] = Quantile(octaves, 0.9F);
  out[kPitchRangeSemitones] = 12 * (out[kPitchPeakOctaves] - out[kPitchFloorOctaves]);
  out[kPitchSpeed] = Mean(speeds);
  out[kPitchWobble] = Quantile(wobbles, 0.5F);
  const auto all = absl::MakeConstSpan(octaves);
  out[kPitchFall] = 12 * (Mean(all.first(all.size() / 3)) - Mean(all.last(all.size() / 3)));
  if (!by_loudness[0].empty() && !by_loudness[1].empty()) {
    out[kPitchAccent] = 12 * (Mean(by_loudness[1]) - Mean(by_loudness[0]));
  }
}

// The voice's quality is read from its louder half, which a background disturbs least.
void MeasureQuality(const std::vector<const Frame*>& speech, float median_power, Measures& out) {
  Bands shape = {};
  std::vector<float> periodicities;
  std::vector<float> tilts;
  std::vector<float> fundamentals;
  std::vector<float> gaps;
  for (const Frame* frame : speech) {
    const float low = Between(frame->bands, 0, 4000);
    if (frame->power < median_power || low < frame->power / 2) continue;
    // Weighted by amplitude, so that no single vowel decides.
    for (int b = 0; b < kBands; ++b) shape[b] += frame->bands[b] / std::sqrt(low);
    periodicities.push_back(frame->periodicity);
    tilts.push_back(Tilt(frame->bands));
    if (frame->pitch_hz == 0) continue;
    fundamentals.push_back(Decibels(frame->harmonics[0], low));
    gaps.push_back(Decibels(frame->harmonics[0], frame->harmonics[1]));
  }
  out[kPeriodicity] = Quantile(periodicities, 0.5F);
  out[kSpectralTiltDb] = Tilt(shape);
  out[kTiltSpreadDb] = Spread(tilts);
  out[kFundamentalDb] = Mean(fundamentals);
  out[kHarmonicGapDb] = Mean(gaps);
  constexpr std::array kEdgesHz = {0, 400, 800, 1300, 2000, 3000, 4000};
  for (size_t i = 0; i + 1 < kEdgesHz.size(); ++i) {
    out[kBand400Db + i] =
        Decibels(Between(shape, kEdgesHz[i], kEdgesHz[i + 1]), Between(shape, 0, 4000));
  }
}

// How far the spectrum's shape moved, in the bands within 25 dB of each frame's power.
float ShapeChange(const Frame& from, const Frame& to) {
  constexpr float kFloor = 0.003F;
  constexpr int kVowelBands = 12;
  float change = 0;
  for (int b = 0; b < kVowelBands; ++b) {
    change +=
        std::abs(Decibels(to.bands[b] / to.power + kFloor, from.bands[b] / from.power + kFloor));
  }
  return change / kVowelBands;
}

void MeasureDynamics(const std::vector<const Frame*>& speech, float mean_power, Measures& out) {
  std::vector<float> levels;
  std::vector<float> steps;
  std::vector<float> changes;
  std::array<std::vector<float>, 2> by_voicing;
  for (size_t i = 0; i < speech.size(); ++i) {
    levels.push_back(Decibels(speech[i]->power, mean_power));
    by_voicing[speech[i]->pitch_hz > 0 ? 1 : 0].push_back(levels.back());
    if (i < 2 || speech[i] != speech[i - 2] + 2) continue;
    steps.push_back(std::abs(levels[i] - levels[i - 1]));
    changes.push_back(ShapeChange(*speech[i - 2], *speech[i]));
  }
  const auto all = absl::MakeConstSpan(levels);
  out[kLevelSpreadDb] = Spread(levels);
  out[kLevelSpeedDb] = Mean(steps);
  out[kLevelFallDb] = Mean(all.first(all.size() / 2)) - Mean(all.last(all.size() / 2));
  out[kSpectralChangeDb] = Mean(changes);
  out[kConsonantsDb] = Mean(by_voicing[0]) - Mean(by_voicing[1]);
}

}  // namespace

std::vector<float> Measure(absl::Span<const float> samples, std::string_view transcript,
                           absl::Span<const float> speech_chances) {
  constexpr float kSilenceDb = -120;
  Measures out(kCount);
  out[kEnergyDb] = kSilenceDb;
  const Frames all = Analyze(samples, speech_chances);
  const std::vector<Run> runs = FindRuns(all.frames);
  if (runs.empty()) return out;

  std::vector<const Frame*> speech;
  std::vector<float> powers;
  for (const Run run : runs) {
    for (const Frame& frame : run) {
      if (!frame.speech) continue;
      speech.push_back(&frame);
      powers.push_back(frame.power);
    }
  }
  const float mean_power = Mean(powers);
  const float median_power = Quantile(powers, 0.5F);
  out[kEnergyDb] = std::max(10 * std::log10(mean_power), kSilenceDb);
  out[kClarityDb] = Decibels(mean_power, Between(all.background, 0, 8000));
  MeasureTiming(runs, transcript, out);
  MeasurePitch(speech, median_power, out);
  MeasureQuality(speech, median_power, out);
  MeasureDynamics(speech, mean_power, out);
  return out;
}

std::vector<float> Embed(absl::Span<const float> measures) {
  if (measures.size() != kCount) return {};
  // The centre and spread of each measure in read speech (LibriSpeech train-clean).
  struct Axis {
    Position position;
    float centre;
    float spread;
    bool needs_pitch;
  };
  static constexpr std::array<Axis, 12> kAxes = {{
      {kPitchOctaves, 7.3F, 0.4F, true},
      {kPitchRangeSemitones, 7.6F, 2.4F, true},
      {kPitchSpeed, 23, 5, true},
      {kFundamentalDb, -8.7F, 3.8F, true},
      {kVoicing, 0.64F, 0.12F, false},
      {kPeriodicity, 0.69F, 0.09F, false},
      {kSpectralTiltDb, -9, 5, false},
      {kBand400Db, -4.2F, 2.3F, false},
      {kPace, 0, 0.13F, false},
      {kPauseShare, 0.17F, 0.1F, false},
      {kLevelSpeedDb, 2.65F, 0.32F, false},
      {kSpectralChangeDb, 2.9F, 0.5F, false},
  }};
  constexpr float kFarthest = 4;
  // The constant keeps ordinary utterances, which lie about the centre, close to one another.
  std::vector<float> embedding = {2};
  for (const Axis& axis : kAxes) {
    const float value = (measures[axis.position] - axis.centre) / axis.spread;
    const bool absent = axis.needs_pitch && measures[kVoicing] < kLeastVoicing;
    embedding.push_back(absent ? 0 : std::clamp(value, -kFarthest, kFarthest));
  }
  return embedding;
}

}  // namespace earwitness::prosody
