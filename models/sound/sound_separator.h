#ifndef EARWITNESS_MODELS_SOUND_SOUND_SEPARATOR_H_
#define EARWITNESS_MODELS_SOUND_SOUND_SEPARATOR_H_

#include <vector>

#include "absl/types/span.h"

namespace earwitness {

// Returns finite 16 kHz `samples` with the speech turned down, since speech masks the tagger. A
// network of 70,000 weights, built into the program, judges each band of each 16 ms. The result
// does not depend on gain. Thread-safe.
std::vector<float> RemoveSpeech(absl::Span<const float> samples);

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SOUND_SOUND_SEPARATOR_H_
