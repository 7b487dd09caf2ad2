#ifndef EARWITNESS_MODELS_SPEECH_LOOPS_H_
#define EARWITNESS_MODELS_SPEECH_LOOPS_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"

namespace earwitness {

// If `tokens` end in a loop, returns how many to drop from the end to leave one round of it, and
// otherwise 0. People repeat themselves too, so a loop is a long repeat; but once a transcript has
// outrun its audio (`overlong`), any repeat is one.
size_t LoopLength(absl::Span<const int64_t> tokens, bool overlong);

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_LOOPS_H_
