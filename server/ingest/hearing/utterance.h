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
#include "server/ingest/hearing/space_notes.h"
#include "server/ingest/hearing/tape.h"

namespace earwitness {

// One voice's part of a segment.
struct Utterance {
  Segment segment;
  // ROLE_ASSISTANT or ROLE_MEDIA while that was declared to be playing.
  stored::Role playing = stored::ROLE_UNSPECIFIED;
  // Set once it has been made; empty if there is too little speech for one.
  std::optional<stored::Embedding> voiceprint;
};

// Whether the voice detector is unsure that `range` holds speech, as of a whisper or a cough.
bool IsFaint(const Tape& tape, Range range);

// Divides `segment` at `cuts`, which are in order, leaving out parts with no speech.
std::vector<Segment> Divide(const Tape& tape, const Segment& segment,
                            absl::Span<const int64_t> cuts);

// Sets the record's text embedding, if it has text.
absl::Status EmbedText(IngestContext& context, stored::Record& record);

// Runs the models over the speech on a tape. Not thread-safe; its arguments must outlive it.
class UtteranceEar {
 public:
  UtteranceEar(IngestContext& context, const SpaceNotes& notes, const Tape& tape)
      : context_(context), notes_(notes), tape_(tape) {}

  // Returns one utterance for each change of speaker, if `split`, and otherwise one. Returns none
  // for a faint segment that a second detector takes for no speech.
  absl::StatusOr<std::vector<Utterance>> Separate(const Utterance& whole, bool split);

  // Fills in the draft's text. Returns false, leaving the draft alone, when there are no words: the
  // utterance is then some other sound.
  absl::StatusOr<bool> HearWords(Utterance& utterance, Draft& draft);

  // Fills in the draft's voice embedding and clues, and its prosody, which reads its text.
  absl::Status HearVoice(Utterance& utterance, Draft& draft);

 private:
  absl::Status MakeVoiceprint(Utterance& utterance);
  bool IsOneVoice(const Utterance& a, const Utterance& b) const;
  absl::Status AskSecondOpinion(absl::Span<const float> samples, Utterance& utterance,
                                Transcript& transcript, Draft& draft);
  VoiceClues CluesOf(const Utterance& utterance) const;
  Verdict JudgeVoice(const Utterance& utterance) const;

  IngestContext& context_;
  const SpaceNotes& notes_;
  const Tape& tape_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_UTTERANCE_H_
