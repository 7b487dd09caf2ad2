#ifndef EARWITNESS_MODELS_SPEECH_REGRET_H_
#define EARWITNESS_MODELS_SPEECH_REGRET_H_

#include <string_view>

#include "models/speech/vocabulary.h"

namespace earwitness {

// A phrase's regret is the log probability that its tokens lose against the best at each step.
inline constexpr float kMostRegret = 8;

// The regret at which `phrase` may still take the place of the first words of `heard`, which is
// what the recogniser writes unaided. It is negative where it may not, or need not.
//
// A phrase must be nearly as likely as what it replaces. Only letters in common earn it more, since
// a recogniser that has heard a rare name well still thinks its spelling unlikely.
float AllowedRegret(const Vocabulary::Phrase& phrase, std::string_view heard);

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_REGRET_H_
