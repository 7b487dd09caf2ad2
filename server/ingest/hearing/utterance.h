#ifndef EARWITNESS_SERVER_INGEST_HEARING_UTTERANCE_H_
#define EARWITNESS_SERVER_INGEST_HEARING_UTTERANCE_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/stored/stored.pb.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/draft.h"
#include "server/ingest/hearing/segmenter.h"
#include "server/ingest/hearing/space_snapshot.h"
#include "server/ingest/hearing/speech_buffer.h"
#include "server/ingest/hearing/voice_reader.h"

namespace earwitness {

// One voice's part of a segment.
struct Utterance {
  Segment segment;
  // ROLE_ASSISTANT or ROLE_MEDIA while that was declared to be playing.
  stored::Role playing = stored::ROLE_UNSPECIFIED;
  // Set once it has been read; empty if there is too little speech for a voiceprint.
  std::optional<VoiceSample> voice;
};

// Whether the voice detector is unsure that `range` holds speech, as of a whisper or a cough.
bool IsFaint(const SpeechBuffer& buffer, Range range);

// Divides `segment` at `cuts`, which are in order, leaving out parts with no speech.
std::vector<Segment> Divide(const SpeechBuffer& buffer, const Segment& segment,
                            absl::Span<const int64_t> cuts);

// Divides `whole` between its turns, and gives each part its turn's voice.
std::vector<Utterance> DivideByVoice(const SpeechBuffer& buffer, const Utterance& whole,
                                     absl::Span<const VoiceTurn> turns);

// Sets the record's text embedding, if it has text.
absl::Status EmbedText(IngestContext& context, stored::Record& record);

// Runs the models over the speech in a buffer. Not thread-safe; its arguments must outlive it.
class UtteranceAnalyzer {
 public:
  UtteranceAnalyzer(IngestContext& context, const SpaceSnapshot& snapshot,
                    const SpeechBuffer& buffer)
      : context_(context), snapshot_(snapshot), buffer_(buffer) {}

  // Returns one utterance for each change of speaker, if `split`, and otherwise one. Returns none
  // for a faint segment that a second detector takes for no speech.
  absl::StatusOr<std::vector<Utterance>> Separate(const Utterance& whole, bool split);

  // Fills in the draft's text, or marks it as not understood. Returns false, leaving the draft
  // alone, when no one spoke: the utterance is then some other sound.
  absl::StatusOr<bool> HearWords(Utterance& utterance, Draft& draft);

  // Fills in the draft's voice embedding and clues, and its prosody, which reads its text.
  absl::Status HearVoice(Utterance& utterance, Draft& draft);

 private:
  absl::Status MakeVoiceprint(Utterance& utterance);
  // The second recogniser's transcript, if it gives one at once and is wanted for this one.
  absl::StatusOr<std::optional<Transcript>> AskSecondOpinion(absl::Span<const float> samples,
                                                             Utterance& utterance,
                                                             const Transcript& first);
  RecognizerTally TallyOf(VoiceId voice) const;
  VoiceClues CluesOf(const Utterance& utterance) const;
  Verdict JudgeVoice(const Utterance& utterance) const;

  IngestContext& context_;
  const SpaceSnapshot& snapshot_;
  const SpeechBuffer& buffer_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_UTTERANCE_H_
