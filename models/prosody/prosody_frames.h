#ifndef EARWITNESS_MODELS_PROSODY_PROSODY_FRAMES_H_
#define EARWITNESS_MODELS_PROSODY_PROSODY_FRAMES_H_

#include <array>
#include <vector>

#include "absl/types/span.h"

namespace earwitness::prosody {

inline constexpr float kFrameSeconds = 0.016F;
inline constexpr std::array kBandEdgesHz = {60,   250,  400,  600,  800,  1000, 1300, 1600,
                                            2000, 2500, 3000, 3500, 4000, 5000, 6200, 7600};
inline constexpr int kBands = kBandEdgesHz.size() - 1;
using Bands = std::array<float, kBands>;

// 40 ms of an utterance. Powers are mean squares, with the steady background taken out.
struct Frame {
  Bands bands = {};
  float power = 0;
  // The voice is heard in it.
  bool speech = false;
  // How well it repeats at its best pitch, from 0 to 1.
  float periodicity = 0;
  // 0 unless it is voiced.
  float pitch_hz = 0;
  // The power of the first two harmonics, when voiced.
  std::array<float, 2> harmonics = {};
};

struct Frames {
  std::vector<Frame> frames;
  // The power of the steady background.
  Bands background = {};
};

// Finds the speech in `samples` and tracks its pitch. See `Measure` for the arguments.
Frames Analyze(absl::Span<const float> samples, absl::Span<const float> speech_chances);

// The value that `share` of `values` lie below; 0 when there are none.
float Quantile(std::vector<float> values, float share);

}  // namespace earwitness::prosody

#endif  // EARWITNESS_MODELS_PROSODY_PROSODY_FRAMES_H_
