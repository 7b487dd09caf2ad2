// Mirrors the network in models/training/separator/train.py.
#include "models/sound/sound_separator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/escaping.h"
#include "models/runtime/fourier.h"

namespace earwitness {
namespace {

// Signed bytes in Base64: a row of weights for each input, then a row of biases.
struct PackedLayer {
  float scale;
  std::string_view base64;
};

#include "models/weights/sound_separator_weights.inc"

constexpr size_t kWindow = 512;
constexpr size_t kHop = kWindow / 2;

using Bins = std::array<std::complex<float>, kWindow / 2 + 1>;
using Bands = std::array<float, kBands>;
using Features = std::array<float, size_t{2} * kBands>;
using Hidden = std::array<float, kWidth>;

template <size_t kOutputs>
class Layer {
 public:
  using Row = std::array<float, kOutputs>;

  explicit Layer(const PackedLayer& packed) {
    std::string bytes;
    absl::Base64Unescape(packed.base64, &bytes);
    rows_.resize(bytes.size() / kOutputs);
    for (size_t i = 0; i < bytes.size(); ++i) {
      rows_[i / kOutputs][i % kOutputs] =
          packed.scale * static_cast<float>(static_cast<int8_t>(bytes[i]));
    }
  }

  const Row& bias() const { return rows_.back(); }

  // Adds the share of the inputs from `first` on. Four at a time keeps the sums in registers.
  template <size_t kInputs>
  void Add(size_t first, const std::array<float, kInputs>& inputs, Row& sums) const {
    static_assert(kInputs % 4 == 0);
    Row total = sums;
    for (size_t i = 0; i < kInputs; i += 4) {
      const Row* rows = &rows_[first + i];
      for (size_t o = 0; o < kOutputs; ++o) {
        total[o] += (inputs[i] * rows[0][o] + inputs[i + 1] * rows[1][o]) +
                    (inputs[i + 2] * rows[2][o] + inputs[i + 3] * rows[3][o]);
      }
    }
    sums = total;
  }

 private:
  std::vector<Row> rows_;
};

struct Weights {
  Weights() : first(kPackedLayers.front()), last(kPackedLayers.back()) {
    for (size_t i = 0; i < kDilations.size(); ++i) blocks.emplace_back(kPackedLayers[i + 1]);
    // The root of a Hann window, applied on the way in and again on the way out.
    for (float& weight : window) weight = std::sqrt(weight);
  }

  Layer<kWidth> first;
  std::vector<Layer<kWidth>> blocks;
  Layer<kBands> last;
  std::vector<float> window = HannWindow(kWindow);
};

// Each band's level against the mean frame, and its height over the band's floor.
std::vector<Features> FeaturesOf(const std::vector<Bins>& spectra) {
  std::vector<Features> features(spectra.size());
  float mean = 1e-20F;
  for (size_t t = 0; t < spectra.size(); ++t) {
    for (size_t b = 0; b < kBands; ++b) {
      for (int k = kBandEdges[b]; k < kBandEdges[b + 1]; ++k) {
        const std::complex<float> bin = spectra[t][k];
        features[t][b] += bin.real() * bin.real() + bin.imag() * bin.imag();
      }
      mean += features[t][b] / static_cast<float>(spectra.size());
    }
  }
  std::vector<float> sorted(spectra.size());
  for (size_t b = 0; b < kBands; ++b) {
    for (size_t t = 0; t < spectra.size(); ++t) {
      sorted[t] = features[t][b] = std::log10(features[t][b] / mean + 1e-7F);
    }
    const auto floor = sorted.begin() + std::ssize(sorted) / 5;
    std::ranges::nth_element(sorted, floor);
    for (Features& frame : features) {
      frame[kBands + b] = (frame[b] - *floor - 1) / 2;
      frame[b] = (frame[b] + 3.5F) / 2;
    }
  }
  return features;
}

std::vector<Hidden> Encode(const Weights& weights, const std::vector<Features>& features) {
  std::vector<Hidden> hidden(features.size(), weights.first.bias());
  for (size_t t = 0; t < hidden.size(); ++t) {
    weights.first.Add(0, features[t], hidden[t]);
    for (float& value : hidden[t]) value = std::max(value, 0.0F);
  }
  std::vector<Hidden> next(hidden.size());
  for (size_t i = 0; i < kDilations.size(); ++i) {
    const Layer<kWidth>& block = weights.blocks[i];
    const size_t step = kDilations[i];
    for (size_t t = 0; t < hidden.size(); ++t) {
      Hidden sums = block.bias();
      if (t >= step) block.Add(0, hidden[t - step], sums);
      block.Add(kWidth, hidden[t], sums);
      if (t + step < hidden.size()) block.Add(size_t{2} * kWidth, hidden[t + step], sums);
      for (size_t o = 0; o < kWidth; ++o) next[t][o] = hidden[t][o] + std::max(sums[o], 0.0F);
    }
    hidden.swap(next);
  }
  return hidden;
}

}  // namespace

std::vector<float> RemoveSpeech(absl::Span<const float> samples) {
  static const absl::NoDestructor<Weights> weights;
  // Frame t is centred on sample t * kHop, so two frames cover every sample.
  std::vector<Bins> spectra(samples.size() / kHop + 2);
  std::vector<float> padded((spectra.size() + 1) * kHop);
  std::ranges::copy(samples, padded.begin() + kHop);
  Fourier fourier(kWindow);
  std::array<float, kWindow> frame;
  for (size_t t = 0; t < spectra.size(); ++t) {
    for (size_t i = 0; i < kWindow; ++i) frame[i] = padded[t * kHop + i] * weights->window[i];
    fourier.Forward(frame, absl::MakeSpan(spectra[t]));
  }

  const std::vector<Features> features = FeaturesOf(spectra);
  const std::vector<Hidden> hidden = Encode(*weights, features);
  std::ranges::fill(padded, 0.0F);
  for (size_t t = 0; t < spectra.size(); ++t) {
    Bands logits = weights->last.bias();
    weights->last.Add(0, hidden[t], logits);
    weights->last.Add(kWidth, features[t], logits);
    for (size_t b = 0; b < kBands; ++b) {
      const float kept = 1 / (1 + std::exp(-logits[b]));
      for (int k = kBandEdges[b]; k < kBandEdges[b + 1]; ++k) spectra[t][k] *= kept;
    }
    fourier.Inverse(spectra[t], absl::MakeSpan(frame));
    for (size_t i = 0; i < kWindow; ++i) padded[t * kHop + i] += frame[i] * weights->window[i];
  }
  return {padded.begin() + kHop, padded.begin() + kHop + std::ssize(samples)};
}

}  // namespace earwitness
