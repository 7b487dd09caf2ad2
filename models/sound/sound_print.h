#ifndef EARWITNESS_MODELS_SOUND_SOUND_PRINT_H_
#define EARWITNESS_MODELS_SOUND_SOUND_PRINT_H_

#include <string_view>
#include <vector>

#include "absl/types/span.h"

// A print says what one source's spectrum is like: its resonances, its tones and how it flutters.
// It tells one machine from another, which a tagger learns not to do. It needs no weights, does not
// move with gain, and every function is thread-safe.
namespace earwitness::sound_print {

// Names the space of `Balance`.
inline constexpr std::string_view kModelId = "print-1";

// Describes about a second of 16 kHz samples, and at least half of one.
std::vector<float> Describe(absl::Span<const float> window);

// The print of a weighted sum of descriptions. Compare prints by cosine.
std::vector<float> Balance(std::vector<float> sum);

}  // namespace earwitness::sound_print

#endif  // EARWITNESS_MODELS_SOUND_SOUND_PRINT_H_
