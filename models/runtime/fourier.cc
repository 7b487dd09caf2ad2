#include "models/runtime/fourier.h"

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

namespace earwitness {
namespace {

// Four at a time, in arrays that cannot overlap, so that any compiler vectorises it.
void Butterflies(int count, const float* __restrict cos, const float* __restrict sin,
                 float* __restrict a_real, float* __restrict a_imag, float* __restrict b_real,
                 float* __restrict b_imag) {
  for (int k = 0; k < count / 4 * 4; ++k) {
    const float real = a_real[k] - b_real[k];
    const float imag = a_imag[k] - b_imag[k];
    a_real[k] += b_real[k];
    a_imag[k] += b_imag[k];
    b_real[k] = real * cos[k] - imag * sin[k];
    b_imag[k] = real * sin[k] + imag * cos[k];
  }
}

// The last two stages, which need no multiplication.
void TransformFour(float* real, float* imag) {
  const std::complex<float> even_sum(real[0] + real[2], imag[0] + imag[2]);
  const std::complex<float> even_gap(real[0] - real[2], imag[0] - imag[2]);
  const std::complex<float> odd_sum(real[1] + real[3], imag[1] + imag[3]);
  const std::complex<float> odd_gap(imag[1] - imag[3], real[3] - real[1]);
  const auto put = [&](int at, std::complex<float> value) {
    real[at] = value.real();
    imag[at] = value.imag();
  };
  put(0, even_sum + odd_sum);
  put(1, even_sum - odd_sum);
  put(2, even_gap + odd_gap);
  put(3, even_gap - odd_gap);
}

// Plain multiplication: that of std::complex also sorts out infinities, at several times the cost.
std::complex<float> Rotate(std::complex<float> value, float cos, float sin) {
  return {value.real() * cos - value.imag() * sin, value.real() * sin + value.imag() * cos};
}

}  // namespace

Fourier::Fourier(int size)
    : half_(size / 2), reversed_(half_), cos_(size), sin_(size), real_(half_), imag_(half_) {
  for (int k = 1; k < half_; ++k) reversed_[k] = reversed_[k / 2] / 2 + (k % 2) * (half_ / 2);
  for (int n = 1; n <= half_; n *= 2) {
    for (int k = 0; k < n; ++k) {
      const float angle =
          -std::numbers::pi_v<float> * static_cast<float>(k) / static_cast<float>(n);
      cos_[n + k] = std::cos(angle);
      sin_[n + k] = std::sin(angle);
    }
  }
}

void Fourier::Transform() {
  for (int n = half_ / 2; n >= 4; n /= 2) {
    for (int at = 0; at < half_; at += 2 * n) {
      Butterflies(n, &cos_[n], &sin_[n], &real_[at], &imag_[at], &real_[at + n], &imag_[at + n]);
    }
  }
  for (int at = 0; at < half_; at += 4) TransformFour(&real_[at], &imag_[at]);
}

// Even and odd samples ride as the two parts of one complex signal of half the size.
void Fourier::Forward(absl::Span<const float> samples, absl::Span<std::complex<float>> bins) {
  for (size_t k = 0; k < real_.size(); ++k) {
    real_[k] = samples[2 * k];
    imag_[k] = samples[2 * k + 1];
  }
  Transform();
  bins[0] = real_[0] + imag_[0];
  bins[half_] = real_[0] - imag_[0];
  for (int k = 1; k <= half_ / 2; ++k) {
    const int a = reversed_[k];
    const int b = reversed_[half_ - k];
    const std::complex<float> even(real_[a] + real_[b], imag_[a] - imag_[b]);
    const std::complex<float> odd =
        Rotate({imag_[a] + imag_[b], real_[b] - real_[a]}, cos_[half_ + k], sin_[half_ + k]);
    bins[k] = 0.5F * (even + odd);
    bins[half_ - k] = 0.5F * std::conj(even - odd);
  }
}

void Fourier::Inverse(absl::Span<const std::complex<float>> bins, absl::Span<float> samples) {
  for (int k = 0; k < half_; ++k) {
    const std::complex<float> mirror = std::conj(bins[half_ - k]);
    const std::complex<float> even = bins[k] + mirror;
    const std::complex<float> odd = Rotate(bins[k] - mirror, cos_[half_ + k], -sin_[half_ + k]);
    real_[k] = even.real() - odd.imag();
    imag_[k] = -even.imag() - odd.real();
  }
  Transform();
  const float scale = 0.5F / static_cast<float>(half_);
  for (size_t k = 0; k < real_.size(); ++k) {
    samples[2 * k] = real_[reversed_[k]] * scale;
    samples[2 * k + 1] = -imag_[reversed_[k]] * scale;
  }
}

std::vector<float> HannWindow(int size) {
  std::vector<float> window(size);
  const float step = 2 * std::numbers::pi_v<float> / static_cast<float>(size);
  for (int i = 0; i < size; ++i) window[i] = 0.5F - 0.5F * std::cos(step * static_cast<float>(i));
  return window;
}

}  // namespace earwitness
