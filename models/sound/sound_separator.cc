#include "models/sound/sound_separator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>

#include "models/runtime/fourier.h"
#include "models/runtime/network.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// The transform stays out of the graph, where it would cost several times what the network does.
constexpr size_t kFrame = 512;
constexpr size_t kHop = kFrame / 2;
constexpr size_t kBins = kFrame / 2 + 1;

}  // namespace

absl::StatusOr<std::unique_ptr<SoundSeparator>> SoundSeparator::Load(const Pack& pack) {
  std::unique_ptr<SoundSeparator> separator(new SoundSeparator);
  ASSIGN_OR_RETURN(separator->network_, Network::Load(pack, ModelRole::kSoundSeparator));
  separator->window_ = HannWindow(kFrame);
  for (float& weight : separator->window_) weight = std::sqrt(weight);
  return separator;
}

SoundSeparator::~SoundSeparator() = default;

absl::StatusOr<std::vector<float>> SoundSeparator::RemoveSpeech(
    absl::Span<const float> samples) const {
  RETURN_IF_ERROR(Tensor::Samples(samples).status());
  // Frame t is centred on sample t * kHop, so two frames cover every sample.
  const size_t frames = samples.size() / kHop + 2;
  std::vector<float> padded((frames + 1) * kHop);
  std::ranges::copy(samples, padded.begin() + kHop);
  std::vector<std::complex<float>> spectra(frames * kBins);
  const auto spectrum = [&](size_t t) { return absl::MakeSpan(spectra).subspan(t * kBins, kBins); };
  Fourier fourier(kFrame);
  std::array<float, kFrame> frame;
  for (size_t t = 0; t < frames; ++t) {
    for (size_t i = 0; i < kFrame; ++i) frame[i] = padded[t * kHop + i] * window_[i];
    fourier.Forward(frame, spectrum(t));
  }

  std::vector<float> powers(spectra.size());
  std::ranges::transform(spectra, powers.begin(), [](std::complex<float> bin) {
    return bin.real() * bin.real() + bin.imag() * bin.imag();
  });
  ASSIGN_OR_RETURN(
      const std::vector<Tensor> outputs,
      network_->Run({Tensor::View(powers, {static_cast<int64_t>(frames), int64_t{kBins}})}));
  const absl::Span<const float> kept = outputs[0].floats();
  if (kept.size() != spectra.size()) {
    return absl::InternalError("the sound_separator model did not judge every bin of every frame");
  }
  for (size_t i = 0; i < spectra.size(); ++i) spectra[i] *= kept[i];

  std::ranges::fill(padded, 0.0F);
  for (size_t t = 0; t < frames; ++t) {
    fourier.Inverse(spectrum(t), absl::MakeSpan(frame));
    for (size_t i = 0; i < kFrame; ++i) padded[t * kHop + i] += frame[i] * window_[i];
  }
  return std::vector<float>(padded.begin() + kHop, padded.begin() + kHop + std::ssize(samples));
}

}  // namespace earwitness
