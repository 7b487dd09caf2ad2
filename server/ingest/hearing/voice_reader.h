#ifndef EARWITNESS_SERVER_INGEST_HEARING_VOICE_READER_H_
#define EARWITNESS_SERVER_INGEST_HEARING_VOICE_READER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/segmenter.h"
#include "server/ingest/hearing/speaker_cuts.h"
#include "server/ingest/hearing/speech_buffer.h"
#include "server/speakers/identify.h"
#include "server/speakers/likeness.h"

namespace earwitness {

// What one person says before another speaks.
struct VoiceTurn {
  Range speech;
  // Empty if there is too little speech for a voiceprint.
  VoiceSample voice;
};

// Makes the voiceprints of the speech in a buffer, and reads no more of it than it must. Not
// thread-safe; its arguments must outlive it.
class VoiceReader {
 public:
  VoiceReader(IngestContext& context, const Profiles& profiles, const SpeechBuffer& buffer);

  // Of speech that is known to be one person's.
  absl::StatusOr<VoiceSample> Read(Range speech);

  // One turn or more, in order. Voiceprints of the phrases find a change of speaker. The
  // speaker-change model, which misses many, is asked where they are in doubt, unless `cuts` has
  // its answer for `segment.padded` already.
  absl::StatusOr<std::vector<VoiceTurn>> FindTurns(const Segment& segment,
                                                   std::optional<SpeakerCuts> cuts = {});

 private:
  struct Part {
    VoiceTurn turn;
    // The speaker-change model heard a new voice at its start.
    bool follows_cut = false;
    // The named voice that it matches, or 0.
    VoiceId person = 0;
  };

  absl::StatusOr<VoiceSample> Embed(absl::Span<const float> samples);
  // `run` is the voice of the phrases just before.
  absl::StatusOr<VoiceSample> ReadPhrase(Range phrase, const VoiceSample& run);
  absl::Status CutAt(int64_t position, std::vector<Part>& parts);
  // Joins neighbours, the most alike first, while their likeness reaches `bar`.
  std::vector<Part> JoinAlike(std::vector<Part> parts,
                              float (*bar)(const Part& earlier, const Part& later)) const;
  static float BarForOneVoice(const Part& earlier, const Part& later);
  Verdict JudgeSample(const VoiceSample& voice) const;
  VoiceId PersonOf(const VoiceSample& voice) const;

  IngestContext& context_;
  const VoiceEncoder& encoder_;
  const Profiles& profiles_;
  const SpeechBuffer& buffer_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_VOICE_READER_H_
