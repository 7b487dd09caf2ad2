#include "models/prosody/prosody_frames.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <numeric>
#include <vector>

#include "models/runtime/fourier.h"

namespace earwitness::prosody {
namespace {

constexpr int kHop = 256;
constexpr int kWindow = 640;
constexpr int kTransform = 1024;
constexpr int kBins = kTransform / 2 + 1;
constexpr float kBinHz = 16000.0F / kTransform;
constexpr int kFramesPerChance = 512 / kHop;

// The background is the mean of this share of the frames, the quietest.
constexpr float kQuietShare = 0.15F;
// Those frames understate a background that wavers, so this multiple of it is taken out.
constexpr float kOverSubtraction = 2;
// Speech lies within 27 dB of its loud frames: weak consonants are in, a room's echo mostly out.
constexpr float kSpeechRange = 0.002F;
// The voice detector is believed where it stays under this chance for 160 ms.
constexpr float kNoSpeechChance = 0.15F;
constexpr int kNoSpeechReach = 2;

// Pitch is read from the spectrum below 4 kHz, so lags count samples at 8 kHz.
constexpr int kLagTransform = kTransform / 2;
constexpr float kLagHz = 8000;
constexpr int kShortestLag = 12;  // 667 Hz
constexpr int kLongestLag = 135;  // 59 Hz
// The costs of a pitch path, after Boersma (1993), in units of periodicity.
constexpr float kVoicedPeriodicity = 0.38F;
constexpr float kLowerOctaveCost = 0.03F;
constexpr float kOctaveJumpCost = 0.5F;
constexpr float kVoicingChangeCost = 0.15F;
// For each octave by which a second pass strays over 0.6 of one from the first pass's median.
constexpr float kStrayCost = 0.5F;
constexpr float kFreeOctaves = 0.6F;

using Spectrum = std::array<float, kBins>;

int Bin(float hz) { return static_cast<int>(std::lround(hz / kBinHz)); }

std::vector<Spectrum> PowerSpectra(absl::Span<const float> samples) {
  static const std::vector<float>& window = *new auto(HannWindow(kWindow));
  // Makes the bins of a frame add up to its mean square.
  constexpr float kScale = 2 / (0.375F * kWindow * kTransform);
  constexpr float kLoudestSample = 100;
  Fourier fourier(kTransform);
  std::vector<float> clean((kWindow - kHop) / 2);
  clean.reserve(samples.size() + kWindow);
  for (const float sample : samples)
    clean.push_back(std::abs(sample) < kLoudestSample ? sample : 0);
  clean.resize(samples.size() + kWindow);

  std::vector<Spectrum> spectra(samples.size() / kHop);
  std::array<float, kTransform> frame = {};
  std::array<std::complex<float>, kBins> bins;
  for (size_t t = 0; t < spectra.size(); ++t) {
    for (int i = 0; i < kWindow; ++i) frame[i] = clean[t * kHop + i] * window[i];
    fourier.Forward(frame, absl::MakeSpan(bins));
    for (int k = 0; k < kBins; ++k) {
      spectra[t][k] = kScale * (bins[k].real() * bins[k].real() + bins[k].imag() * bins[k].imag());
    }
  }
  return spectra;
}

float Sum(absl::Span<const float> values) { return std::reduce(values.begin(), values.end()); }

Bands ToBands(const Spectrum& spectrum) {
  Bands bands;
  for (int b = 0; b < kBands; ++b) {
    const int first = kBandEdgesHz[b] * kTransform / 16000 + 1;
    const int last = kBandEdgesHz[b + 1] * kTransform / 16000;
    bands[b] = Sum({&spectrum[first], static_cast<size_t>(last - first + 1)});
  }
  return bands;
}

Spectrum Background(const std::vector<Spectrum>& spectra, const std::vector<Frame>& frames) {
  std::vector<float> powers;
  powers.reserve(frames.size());
  for (const Frame& frame : frames) powers.push_back(Sum(frame.bands));
  const float limit = Quantile(powers, kQuietShare);
  Spectrum background = {};
  float count = 0;
  for (size_t t = 0; t < spectra.size(); ++t) {
    if (powers[t] > limit) continue;
    for (int k = 0; k < kBins; ++k) background[k] += spectra[t][k];
    ++count;
  }
  // With no quiet frame, as in one long vowel, the quietest ones are the voice itself.
  constexpr float kLeastRise = 4;
  const bool has_quiet = Quantile(powers, 0.95F) > kLeastRise * limit;
  for (float& power : background) power = has_quiet ? power / count : 0;
  return background;
}

bool DetectorDenies(absl::Span<const float> chances, size_t frame) {
  const size_t at = frame / kFramesPerChance;
  if (at >= chances.size()) return false;
  const auto near =
      chances.subspan(at - std::min<size_t>(at, kNoSpeechReach), 2 * kNoSpeechReach + 1);
  return *std::ranges::max_element(near) < kNoSpeechChance;
}

void MarkSpeech(absl::Span<const float> chances, Frames& all) {
  // A detector that hears no speech anywhere, as in some whispers, is of no help.
  if (std::ranges::none_of(chances, [](float chance) { return chance > 0.5F; })) chances = {};
  std::vector<float> powers;
  for (size_t t = 0; t < all.frames.size(); ++t) {
    all.frames[t].speech = !DetectorDenies(chances, t);
    if (all.frames[t].speech) powers.push_back(all.frames[t].power);
  }
  const float floor = std::max(kSpeechRange * Quantile(powers, 0.95F), 0.25F * Sum(all.background));
  for (Frame& frame : all.frames) frame.speech = frame.speech && frame.power > floor;
}

struct Candidate {
  float octave = 0;  // log2 of the pitch; 0 for no pitch.
  float periodicity = 0;
};
// The first is always "no pitch"; so are unused places.
using Candidates = std::array<Candidate, 5>;

// Finds the lags at which a frame repeats.
class PeriodFinder {
 public:
  PeriodFinder() {
    const std::vector<float> window = HannWindow(kWindow / 2);
    for (size_t lag = 0; lag < taper_.size(); ++lag) {
      const auto rest = absl::MakeConstSpan(window).subspan(lag);
      taper_[lag] = std::inner_product(rest.begin(), rest.end(), window.begin(), 0.0F);
    }
  }

  Candidates Find(const Spectrum& spectrum, const Spectrum& background) {
    // Magnitudes, not powers: one strong formant would otherwise pass for the pitch.
    for (int k = Bin(kBandEdgesHz[0]); k < kLagTransform / 2; ++k) {
      const float fade = 1 - static_cast<float>(k) / (kLagTransform / 2.0F);
      bins_[k] =
          fade * fade * std::sqrt(std::max(spectrum[k] - kOverSubtraction * background[k], 0.0F));
    }
    fourier_.Inverse(bins_, absl::MakeSpan(lags_));
    Candidates best = {};
    if (lags_[0] <= 0) return best;
    for (int lag = kShortestLag; lag <= kLongestLag; ++lag) {
      const float before = lags_[lag - 1];
      const float here = lags_[lag];
      const float after = lags_[lag + 1];
      if (here <= 0 || here <= before || here < after) continue;
      const float shift = 0.5F * (before - after) / (before - 2 * here + after);
      const float height = here - 0.25F * (before - after) * shift;
      const Candidate found = {std::log2(kLagHz / (static_cast<float>(lag) + shift)),
                               std::min(height / lags_[0] * taper_[0] / taper_[lag], 1.0F)};
      Candidate& weakest = *std::ranges::min_element(best.begin() + 1, best.end(), {}, Merit);
      if (Merit(found) > Merit(weakest)) weakest = found;
    }
    return best;
  }

  static float Merit(const Candidate& candidate) {
    constexpr float kMiddleOctave = 7.5F;
    return candidate.periodicity + kLowerOctaveCost * (candidate.octave - kMiddleOctave);
  }

 private:
  Fourier fourier_{kLagTransform};
  std::array<float, kLongestLag + 1> taper_ = {};
  std::array<std::complex<float>, kLagTransform / 2 + 1> bins_ = {};
  std::array<float, kLagTransform> lags_ = {};
};

float StepCost(const Candidate& from, const Candidate& to) {
  if ((from.octave > 0) != (to.octave > 0)) return kVoicingChangeCost;
  return kOctaveJumpCost * std::abs(from.octave - to.octave);
}

// The best path through the candidates, near `usual_octave` unless that is 0.
std::vector<Candidate> BestPath(const std::vector<Candidates>& candidates, float usual_octave) {
  constexpr size_t kWays = std::tuple_size_v<Candidates>;
  std::vector<std::array<size_t, kWays>> came_from(candidates.size());
  std::array<float, kWays> totals = {};
  for (size_t t = 0; t < candidates.size(); ++t) {
    const Candidates& previous = candidates[t == 0 ? 0 : t - 1];
    std::array<float, kWays> next = {};
    for (size_t to = 0; to < kWays; ++to) {
      const Candidate& here = candidates[t][to];
      std::array<float, kWays> ways = totals;
      for (size_t from = 0; from < kWays; ++from) ways[from] -= StepCost(previous[from], here);
      came_from[t][to] = std::ranges::max_element(ways) - ways.begin();
      const float stray = usual_octave > 0 ? std::abs(here.octave - usual_octave) : 0;
      const float merit =
          PeriodFinder::Merit(here) - kStrayCost * std::max(stray - kFreeOctaves, 0.0F);
      next[to] = ways[came_from[t][to]] + (here.octave > 0 ? merit : kVoicedPeriodicity);
    }
    totals = next;
  }
  std::vector<Candidate> path(candidates.size());
  size_t way = std::ranges::max_element(totals) - totals.begin();
  for (size_t t = candidates.size(); t-- > 0; way = came_from[t][way]) path[t] = candidates[t][way];
  return path;
}

float HarmonicPower(const Spectrum& spectrum, const Spectrum& background, float hz) {
  float power = 0;
  for (int k = Bin(hz) - 2; k <= Bin(hz) + 2; ++k) power += spectrum[k] - background[k];
  return std::max(power, 0.0F);
}

void TrackPitch(const std::vector<Spectrum>& spectra, const Spectrum& background,
                std::vector<Frame>& frames) {
  PeriodFinder finder;
  std::vector<Candidates> candidates(frames.size());
  for (size_t t = 0; t < frames.size(); ++t) {
    if (!frames[t].speech) continue;
    candidates[t] = finder.Find(spectra[t], background);
    frames[t].periodicity =
        std::ranges::max(candidates[t], {}, &Candidate::periodicity).periodicity;
  }
  std::vector<float> octaves;
  for (const Candidate& step : BestPath(candidates, 0)) {
    if (step.octave > 0) octaves.push_back(step.octave);
  }
  const std::vector<Candidate> path = BestPath(candidates, Quantile(octaves, 0.5F));
  for (size_t t = 0; t < frames.size(); ++t) {
    if (path[t].octave == 0) continue;
    const float hz = std::exp2(path[t].octave);
    frames[t].pitch_hz = hz;
    frames[t].harmonics = {HarmonicPower(spectra[t], background, hz),
                           HarmonicPower(spectra[t], background, 2 * hz)};
  }
}

}  // namespace

Frames Analyze(absl::Span<const float> samples, absl::Span<const float> speech_chances) {
  const std::vector<Spectrum> spectra = PowerSpectra(samples);
  Frames all;
  all.frames.resize(spectra.size());
  if (spectra.empty()) return all;
  for (size_t t = 0; t < spectra.size(); ++t) all.frames[t].bands = ToBands(spectra[t]);
  const Spectrum background = Background(spectra, all.frames);
  all.background = ToBands(background);
  for (Frame& frame : all.frames) {
    for (int b = 0; b < kBands; ++b) {
      frame.bands[b] = std::max(frame.bands[b] - kOverSubtraction * all.background[b], 0.0F);
    }
    frame.power = Sum(frame.bands);
  }
  MarkSpeech(speech_chances, all);
  TrackPitch(spectra, background, all.frames);
  return all;
}

float Quantile(std::vector<float> values, float share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + std::lround(share * static_cast<float>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

}  // namespace earwitness::prosody
