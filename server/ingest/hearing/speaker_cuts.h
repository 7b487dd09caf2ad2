#ifndef EARWITNESS_SERVER_INGEST_HEARING_SPEAKER_CUTS_H_
#define EARWITNESS_SERVER_INGEST_HEARING_SPEAKER_CUTS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "models/voice/speaker_change.h"

namespace earwitness {

// What the speaker-change model hears in some audio. Positions count samples from its start.
struct SpeakerCuts {
  // Where one voice seems to give way to another, in order.
  std::vector<int64_t> cuts;
  // How much of the audio it takes for speech.
  int64_t speech = 0;
};

// Reads audio of any length, in overlapping windows.
absl::StatusOr<SpeakerCuts> FindSpeakerCuts(const SpeakerChange& model,
                                            absl::Span<const float> samples);

// The cuts within one window. A voice that holds the floor only for a moment makes none.
std::vector<int64_t> CutsInWindow(absl::Span<const SpeakerChange::Frame> frames);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_SPEAKER_CUTS_H_
