#include "models/sound/sound_print.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "models/prosody/prosody_frames.h"
#include "models/runtime/fourier.h"

namespace earwitness::sound_print {
namespace {

constexpr size_t kTransform = 1024;
constexpr size_t kStep = 256;
// The bins at which 48 mel bands begin and end, from 100 to 7,400 Hz.
constexpr auto kEdges = std::to_array<size_t>(
    {6,   9,   12,  14,  17,  20,  24,  27,  31,  34,  38,  42,  47,  51,  56,  61,  66,
     71,  77,  83,  90,  96,  103, 110, 118, 126, 135, 143, 153, 163, 173, 184, 195, 207,
     219, 232, 246, 260, 275, 291, 308, 325, 343, 363, 383, 404, 426, 449, 474});
constexpr size_t kBands = kEdges.size() - 1;
// The fine spectrum has a line for every two bins.
constexpr size_t kLines = (kEdges.back() - kEdges.front()) / 2;
// Flutter is measured in four ranges of bands, over four lags in steps.
constexpr size_t kRanges = 4;
constexpr auto kLags = std::to_array<size_t>({2, 4, 8, 16});

// The parts of a description, in order, and what each counts for in a cosine.
struct Part {
  size_t size;
  float weight;
};
constexpr auto kParts = std::to_array<Part>({
    {kBands, 2},                      // Each band's share of the amplitude.
    {kBands - 1, 1},                  // The slope from band to band.
    {kLines, 1},                      // Each line's height over its surroundings.
    {kLines - 1, 2},                  // The slope from line to line.
    {2 * kRanges * kLags.size(), 2},  // Flutter.
});

// The spectrum of one step.
struct Moment {
  std::array<float, kLines> lines = {};  // Amplitudes.
  std::array<float, kBands> bands = {};  // Powers.
  float power = 0;
  // What it counts for; 0 between the sound's events.
  float weight = 0;
};

float Decibels(float ratio) { return 10 * std::log10(ratio); }

std::vector<Moment> Moments(absl::Span<const float> samples) {
  static const std::vector<float>& window = *new auto(HannWindow(kTransform));
  Fourier fourier(kTransform);
  std::array<float, kTransform> frame;
  std::array<std::complex<float>, kTransform / 2 + 1> bins;
  std::vector<Moment> moments;
  for (size_t at = 0; at + kTransform <= samples.size(); at += kStep) {
    for (size_t i = 0; i < kTransform; ++i) {
      frame[i] = std::clamp(samples[at + i], -1e4F, 1e4F) * window[i];
    }
    fourier.Forward(frame, absl::MakeSpan(bins));
    Moment& moment = moments.emplace_back();
    for (size_t b = 0; b < kBands; ++b) {
      for (size_t k = kEdges[b]; k < kEdges[b + 1]; ++k) {
        const float power =
            bins[k].real() * bins[k].real() + bins[k].imag() * bins[k].imag() + 1e-12F;
        moment.lines[(k - kEdges[0]) / 2] += std::sqrt(power);
        moment.bands[b] += power;
      }
      moment.power += moment.bands[b];
    }
  }
  return moments;
}

// Weighs the moments within 15 dB of the loud ones by their amplitude. Returns the loud power.
float Weigh(std::vector<Moment>& moments) {
  std::vector<float> powers(moments.size());
  std::ranges::transform(moments, powers.begin(), &Moment::power);
  const float loud = prosody::Quantile(powers, 0.95F);
  for (Moment& moment : moments) {
    if (moment.power > loud / 30) moment.weight = std::sqrt(std::min(moment.power / loud, 1.0F));
  }
  return loud;
}

void AddBands(const std::vector<Moment>& moments, std::vector<float>& out) {
  std::array<float, kBands> shares = {};
  std::array<float, kBands> powers = {};
  float weights = 0;
  for (const Moment& moment : moments) {
    weights += moment.weight;
    for (size_t b = 0; b < kBands; ++b) {
      shares[b] += moment.weight * std::sqrt(moment.bands[b] / moment.power);
      powers[b] += moment.weight * moment.bands[b];
    }
  }
  out.insert(out.end(), shares.begin(), shares.end());

  const float strongest = std::ranges::max(powers) / weights;
  std::array<float, kBands> levels = {};
  for (const Moment& moment : moments) {
    for (size_t b = 0; b < kBands && moment.weight > 0; ++b) {
      levels[b] += Decibels(moment.bands[b] / strongest + 1e-5F);
    }
  }
  for (size_t b = 1; b < kBands; ++b) out.push_back(levels[b] - levels[b - 1]);
}

void AddLines(const std::vector<Moment>& moments, std::vector<float>& out) {
  constexpr size_t kReach = 15;
  std::array<float, kLines> lines = {};
  for (const Moment& moment : moments) {
    const float weight = moment.weight / std::sqrt(moment.power);
    for (size_t i = 0; i < kLines; ++i) lines[i] += weight * moment.lines[i];
  }
  const float highest = std::ranges::max(lines);
  for (float& line : lines) line /= highest;
  for (size_t i = 0; i < kLines; ++i) {
    const size_t first = i - std::min(i, kReach);
    const auto near = absl::MakeConstSpan(lines).subspan(first, i - first + kReach + 1);
    const float around = std::reduce(near.begin(), near.end()) / static_cast<float>(near.size());
    out.push_back(std::log((lines[i] + 0.003F) / (around + 0.003F)));
  }
  for (size_t i = 1; i < kLines; ++i) {
    out.push_back(std::log((lines[i] + 0.001F) / (lines[i - 1] + 0.001F)));
  }
}

// How far each range's level moves over each lag. It is given as an angle, so that a cosine falls
// with the difference between two of them.
void AddFlutter(const std::vector<Moment>& moments, float loud, std::vector<float>& out) {
  constexpr size_t kWidth = kBands / kRanges;
  std::vector<float> levels(moments.size());
  for (size_t range = 0; range < kRanges; ++range) {
    std::ranges::transform(moments, levels.begin(), [&](const Moment& moment) {
      const auto bands = absl::MakeConstSpan(moment.bands).subspan(range * kWidth, kWidth);
      return std::reduce(bands.begin(), bands.end());
    });
    const float top = std::max(prosody::Quantile(levels, 0.95F), loud / 300);
    for (float& level : levels) level = Decibels(level / top + 0.01F);
    for (const size_t lag : kLags) {
      float moved = 0;
      float count = 0;
      for (size_t t = lag; t < moments.size(); ++t) {
        if (moments[t].weight == 0 && moments[t - lag].weight == 0) continue;
        moved += std::abs(levels[t] - levels[t - lag]);
        ++count;
      }
      const float angle = 1.3F * std::log(0.5F + moved / std::max(count, 1.0F));
      out.insert(out.end(), {std::cos(angle), std::sin(angle)});
    }
  }
}

}  // namespace

std::vector<float> Describe(absl::Span<const float> window) {
  std::vector<Moment> moments = Moments(window);
  const float loud = Weigh(moments);
  std::vector<float> description;
  AddBands(moments, description);
  AddLines(moments, description);
  AddFlutter(moments, loud, description);
  return Balance(std::move(description));
}

std::vector<float> Balance(std::vector<float> sum) {
  absl::Span<float> rest = absl::MakeSpan(sum);
  for (const Part& part : kParts) {
    const absl::Span<float> values = rest.subspan(0, part.size);
    rest.remove_prefix(values.size());
    const float square = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0F);
    for (float& value : values) value = square > 0 ? value * std::sqrt(part.weight / square) : 0;
  }
  return sum;
}

}  // namespace earwitness::sound_print
