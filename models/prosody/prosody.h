#ifndef EARWITNESS_MODELS_PROSODY_PROSODY_H_
#define EARWITNESS_MODELS_PROSODY_PROSODY_H_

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
  kSpeechSeconds,  // Pauses left out.
  // The log of the time that a typical reader would take over the time taken, pauses left out.
  kPace,
  kPaceKnown,   // 1 when a transcript gave the pace, 0 when it was guessed from the sound.
  kLongPauses,  // How many last half a second.
  kLongPauseSeconds,
  kSyllables,
  kClarityDb,     // The speech over the steady background.
  kPeriodicity,   // Of the louder half of the speech, from 0 to 1.
  kPitchOctaves,  // log2 of the median pitch.
  kPitchFloorOctaves,
  kPitchPeakOctaves,
  kPitchSpeed,     // Semitones a second.
  kPitchWobble,    // Semitones by which a frame departs from its neighbours.
  kPitchFall,      // Semitones from the first third to the last.
  kPitchAccent,    // Semitones by which the loud frames lie above the others.
  kFundamentalDb,  // The first harmonic's share of the voice, which effort lowers.
  kHarmonicGapDb,  // The first harmonic against the second.
  kLevelSpreadDb,
  kLevelSpeedDb,  // From frame to frame.
  kLevelFallDb,   // From the first half to the second.
  kSpectralChangeDb,
  kTiltSpreadDb,
  kConsonantsDb,  // Unvoiced speech against voiced.
  // Shares of the louder half of the speech, in bands that end at these frequencies.
  kBand400Db,
  kBand800Db,
  kBand1300Db,
  kBand2000Db,
  kBand3000Db,
  kBand4000Db,
  kCount,
};

// Measures one utterance of 16 kHz samples, and returns kCount finite numbers. Up to half a second
// of the room on each side helps to tell the voice from the background. Of `transcript`, only the
// number of syllables and consonants is used, so the meaning of the words changes nothing.
// `speech_chances` holds the voice detector's result for each 512 samples, and keeps other sounds
// from passing for speech. Either may be empty.
std::vector<float> Measure(absl::Span<const float> samples, std::string_view transcript,
                           absl::Span<const float> speech_chances = {});

// A short vector whose cosine is high for utterances delivered alike. Empty unless there are kCount
// measures.
std::vector<float> Embed(absl::Span<const float> measures);

}  // namespace earwitness::prosody

#endif  // EARWITNESS_MODELS_PROSODY_PROSODY_H_
