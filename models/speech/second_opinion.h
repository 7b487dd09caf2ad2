#ifndef EARWITNESS_MODELS_SPEECH_SECOND_OPINION_H_
#define EARWITNESS_MODELS_SPEECH_SECOND_OPINION_H_

#include "models/speech/recognizer.h"

namespace earwitness {

// How the two recognisers have compared on one person's speech. Stored with the voice; a person
// with no history, or an unknown one, has the default.
struct RecognizerTally {
  // Utterances that both heard, and how many of them the second improved. Old ones fade, so
  // neither is a whole number.
  float compared = 0;
  float improved = 0;
};

// Whether the second recogniser should hear an utterance too, given the first one's transcript.
bool WantsSecondOpinion(const Transcript& first, const RecognizerTally& tally);

// Returns the better of the two transcripts of one utterance, and notes the outcome in `tally`.
Transcript ChooseTranscript(const Transcript& first, const Transcript& second,
                            RecognizerTally& tally);

// Whether an utterance is worth holding for the second recogniser to hear in idle time.
bool IsWorthIdleTime(const Transcript& first);

// Whether a stored transcript should give way to the second recogniser's.
bool ShouldReplace(const Transcript& first, const Transcript& second);

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_SECOND_OPINION_H_
