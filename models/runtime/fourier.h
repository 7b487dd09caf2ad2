#ifndef EARWITNESS_MODELS_RUNTIME_FOURIER_H_
#define EARWITNESS_MODELS_RUNTIME_FOURIER_H_

#include <complex>
#include <vector>

#include "absl/types/span.h"

namespace earwitness {

// The Fourier transform of real frames of one size. Not thread-safe: it holds its own workspace.
class Fourier {
 public:
  // `size` is a power of two, at least 16.
  explicit Fourier(int size);

  // Fills the size / 2 + 1 `bins` from `size` samples.
  void Forward(absl::Span<const float> samples, absl::Span<std::complex<float>> bins);
  // Undoes `Forward`.
  void Inverse(absl::Span<const std::complex<float>> bins, absl::Span<float> samples);

 private:
  // Transforms `real_` and `imag_` in place, leaving them in bit-reversed order.
  void Transform();

  int half_;
  std::vector<int> reversed_;
  // Position n + k holds the angle -pi k / n, for each power of two n up to `half_`.
  std::vector<float> cos_;
  std::vector<float> sin_;
  std::vector<float> real_;
  std::vector<float> imag_;
};

// A periodic Hann window.
std::vector<float> HannWindow(int size);

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_RUNTIME_FOURIER_H_
