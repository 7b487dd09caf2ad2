#ifndef EARWITNESS_MODELS_PROSODY_H_
#define EARWITNESS_MODELS_PROSODY_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

// Measures how an utterance sounded. It needs no weights, and every function is thread-safe.
namespace earwitness::prosody {

// Says what each position of the measures means. Measures of two versions are never compared.
inline constexpr uint32_t kVersion = 1;
// Names the space of `Embed`.
inline constexpr std::string_view kModelId = "prosody-1";

// Positions in the measures. Only kEnergyDb moves with the microphone's gain.
enum Position : uint8_t {
  kPitchHz,  // The median; 0 when nothing was voiced.
  kPitchRangeSemitones,
  kEnergyDb,  // Against full scale.
  kVoicing,   // The share of the speech that was voiced.
  kSpectralTiltDb,
  kSyllablesPerSecond,  // Pauses left out.
  kPauseShare,
  kSpeechSeconds,
  kCount,
};

// Measures one utterance of 16 kHz samples, and returns kCount finite numbers. Up to half a second
// of the room on each side helps to tell the voice from the background. `transcript` may be empty;
// only its number of syllables is used, so the meaning of the words changes nothing.
std::vector<float> Measure(absl::Span<const float> samples, std::string_view transcript);

// A short vector whose cosine is high for utterances delivered alike. Empty unless there are kCount
// measures.
std::vector<float> Embed(absl::Span<const float> measures);

}  // namespace earwitness::prosody

#endif  // EARWITNESS_MODELS_PROSODY_H_
